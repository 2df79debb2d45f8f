#include "packages/repository.h"

#include "core/error.h"

namespace imagebake {
namespace {

Error sources_too_large(const std::string& limit) {
    return bad_input("the image's package sources are past the limit of " + limit, "mend its .repo or sources files");
}

}  // namespace

bool is_on(const std::string& value) { return contains(Strings{"1", "yes", "true", "on"}, lower(value)); }

Strings list_of(const std::string& value) { return words(value, " ,\t\n"); }

Certificates SourceReader::keys_in(const GuestPath& file) {
    const auto text = guest_.read(file).value_or("");
    spend(text.size());
    if (!key_files_.contains(file))
        key_files_[file] = with_context(file.str() + " in the image", "", [&] { return read_certificates(text); });
    return key_files_.at(file);
}

void SourceReader::enable(Repository repository) {
    if (all.enabled.size() >= 1000) throw sources_too_large("1000 repositories");
    for (const auto& key : repository.keys) spend(key.packets.size() + 128);
    for (const auto* list : {&repository.components, &repository.rules.exclude}) {
        for (const auto& text : *list) spend(text.size() + 32);  // a string costs that even when empty
    }
    for (const auto& [name, value] : repository.variables) spend(name.size() + value.size() + 64);
    all.enabled.push_back(std::move(repository));
}

void SourceReader::spend(std::uint64_t bytes) {
    if ((spent_ += bytes) > 64 * mib) throw sources_too_large("64 MiB with their keys");
}

}  // namespace imagebake
