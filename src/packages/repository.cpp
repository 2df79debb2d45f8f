#include "packages/repository.h"

#include "core/error.h"
#include "packages/openpgp.h"

namespace imagebake {
namespace {

Error sources_too_large(const std::string& limit) {
    return bad_input("the image's package sources are past the limit of " + limit, "mend its .repo or sources files");
}

/// The text of each element that starts with `opening`.
Strings element_texts(std::string_view xml, std::string_view opening) {
    Strings found;
    for (auto at = xml.find(opening); at != std::string_view::npos; at = xml.find(opening, at + 1)) {
        const auto start = xml.find('>', at);
        const auto end = xml.find('<', start);
        if (end == std::string_view::npos) break;
        found.push_back(replace_all(trim(xml.substr(start + 1, end - start - 1)), "&amp;", "&"));
        at = end;
    }
    return found;
}

}  // namespace

bool is_on(const std::string& value) { return contains(Strings{"1", "yes", "true", "on"}, lower(value)); }

Strings list_of(const std::string& value) { return words(value, " ,\t\n"); }

Strings SourceReader::keys_in(const GuestPath& file) {
    const auto text = guest_.read(file).value_or("");
    spend(text.size());
    return split_keys(text);
}

void SourceReader::enable(Repository repository) {
    if (all.enabled.size() >= 1000) throw sources_too_large("1000 repositories");
    for (const auto* list : {&repository.keys, &repository.components, &repository.rules.exclude}) {
        for (const auto& text : *list) spend(text.size() + 32);  // a string costs that even when empty
    }
    for (const auto& [name, value] : repository.variables) spend(name.size() + value.size() + 64);
    all.enabled.push_back(std::move(repository));
}

void SourceReader::spend(std::uint64_t bytes) {
    if ((spent_ += bytes) > 64 * mib) throw sources_too_large("64 MiB with their keys");
}

MirrorList parse_mirror_list(std::string_view text) {
    MirrorList list;
    if (has(text, "<metalink")) {
        list.index_hashes = element_texts(text, "<hash type=\"sha256\"");
        for (const auto& url : element_texts(text, "<url"))
            list.urls.push_back(replace_all(url, "repodata/repomd.xml", ""));
    } else {
        for (const auto& line : lines(text)) {
            if (!words(line).empty()) list.urls.push_back(words(line).front());
        }
    }
    // What a server lists can only be another server, never a file of this machine.
    std::erase_if(list.urls,
                  [](const auto& url) { return !url.starts_with("http://") && !url.starts_with("https://"); });
    return list;
}

}  // namespace imagebake
