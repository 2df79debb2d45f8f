#include "packages/repository.h"

#include "core/error.h"
#include "packages/openpgp.h"

namespace imagebake {
namespace {

bool is_on(const std::string& value) { return contains(Strings{"1", "yes", "true", "on"}, lower(value)); }

Error sources_too_large(const std::string& limit) {
    return bad_input("the image's package sources are past the limit of " + limit, "mend its .repo or sources files");
}

/// Reads an image's sources. A few lines can name one key, or one server, a great many times, so all of it is counted.
class SourceReader {
public:
    explicit SourceReader(const GuestReader& guest) : guest_(guest) {}

    ImageRepositories all;

    Strings keys_in(const GuestPath& file) {
        const auto text = guest_.read(file).value_or("");
        spend(text.size());
        return split_keys(text);
    }

    void enable(Repository repository) {
        if (all.enabled.size() >= 1000) throw sources_too_large("1000 repositories");
        for (const auto* list : {&repository.keys, &repository.components, &repository.rules.exclude}) {
            for (const auto& text : *list) spend(text.size() + 32);  // a string costs that even when empty
        }
        for (const auto& [name, value] : repository.variables) spend(name.size() + value.size() + 64);
        all.enabled.push_back(std::move(repository));
    }

private:
    void spend(std::uint64_t bytes) {
        if ((spent_ += bytes) > 64 * mib) throw sources_too_large("64 MiB with their keys");
    }

    const GuestReader& guest_;
    std::uint64_t spent_ = 0;
};

Strings list_of(const std::string& value) { return words(value, " ,\t\n"); }

Repository dnf_repository(SourceReader& reader, const Section& section, const Section& main) {
    const auto get = [&](std::string_view key) { return expand_dnf_variables(section.get(key), reader.all.variables); };
    Repository repository{section.name, true, list_of(get("baseurl")),
                          get("metalink").empty() ? get("mirrorlist") : get("metalink")};
    if (!repository.mirror_list.empty()) repository.variables = reader.all.variables;
    repository.signed_metadata = is_on(section.get("repo_gpgcheck", main.get("repo_gpgcheck")));
    // For dnf the lowest number wins, and 99 is the default.
    repository.rules.priority =
        99 - static_cast<int>(std::min<std::uint64_t>(parse_number(get("priority")).value_or(99), 999));
    for (const auto* from : {&main, &section}) {
        append(repository.rules.exclude, list_of(from->get("exclude") + " " + from->get("excludepkgs")));
        append(repository.rules.include, list_of(from->get("includepkgs")));
    }
    for (const auto& key : list_of(get("gpgkey"))) {
        if (lower(key).starts_with("file:")) {
            append(repository.keys, reader.keys_in(GuestPath(key.substr(5))));
        } else {
            repository.key_urls.push_back(key);
        }
    }
    return repository;
}

/// Turns "deb [option=value] URI SUITE COMPONENT..." into the fields of the newer format.
Settings apt_line_fields(std::string line) {
    line = line.substr(0, line.find('#'));
    const Settings newer_names{
        {"arch", "architectures"}, {"arch+", "architectures-add"}, {"arch-", "architectures-remove"}};
    Settings fields;
    const auto open = line.find(" [");
    const auto close = line.find(']');
    if (open != std::string::npos && close != std::string::npos && open < close) {
        for (const auto& option : words(line.substr(open + 2, close - open - 2))) {
            const auto halves = cut(option, '=').value_or(Halves{});
            const auto renamed = value_of(newer_names, halves.key);
            fields[renamed.empty() ? halves.key : renamed] = halves.value;
        }
        line.erase(open, close - open + 1);
    }
    const auto parts = words(line);
    if (parts.size() < 3) return {};
    fields.insert({{"types", parts[0]},
                   {"uris", parts[1]},
                   {"suites", parts[2]},
                   {"components", join({parts.begin() + 3, parts.end()}, " ")}});
    return fields;
}

bool is_for(const Settings& fields, Arch arch) {
    const auto names = [&](const char* key) { return contains(list_of(value_of(fields, key)), debian_name_of(arch)); };
    if (names("architectures-remove")) return false;
    return value_of(fields, "architectures").empty() || names("architectures") || names("architectures-add");
}

/// Whether apt.conf leaves Acquire::Check-Valid-Until on. Images that are built from a snapshot turn it off.
bool checks_expiry_by_default(const GuestReader& guest) {
    auto files = guest.list("/etc/apt/apt.conf.d"_guest);
    std::erase_if(files,
                  [](const GuestPath& file) { return has(file.name(), ".") && !file.name().ends_with(".conf"); });
    files.push_back("/etc/apt/apt.conf"_guest);
    bool checks = true;
    for (const auto& file : files) {
        for (const auto& line : config_lines(guest, file)) {
            const auto fields = words(lower(line.text), " \t\";");
            if (fields.size() >= 2 && fields[0] == "acquire::check-valid-until") checks = is_on(fields[1]);
        }
    }
    return checks;
}

void add_apt_source(SourceReader& reader, const Settings& fields, Arch arch, bool checks_expiry) {
    const auto get = [&](const char* key) {
        return replace_all(value_of(fields, key), "$(ARCH)", debian_name_of(arch));
    };
    if (!contains(words(get("types")), "deb") || (!get("enabled").empty() && !is_on(get("enabled")))) return;
    if (!is_for(fields, arch)) return;
    if (!get("check-valid-until").empty()) checks_expiry = is_on(get("check-valid-until"));

    auto keys = split_keys(get("signed-by"));
    bool names_keys = !keys.empty();
    for (const auto& word : names_keys ? Strings() : list_of(get("signed-by"))) {
        if (!word.starts_with('/')) continue;  // a fingerprint picks among the keys that are trusted anyway
        append(keys, reader.keys_in(GuestPath(word)));
        names_keys = true;
    }
    for (const auto& uri : words(get("uris"))) {
        for (const auto& suite : words(get("suites"))) {
            const bool is_list = uri.starts_with("mirror+");
            reader.enable({.name = suite,
                           .from_image = true,
                           .urls = is_list ? Strings() : Strings{uri},
                           .mirror_list = is_list ? uri.substr(7) : "",
                           .suite = suite,
                           .components = words(get("components")),
                           .keys = names_keys ? keys : reader.all.keys,
                           .signed_metadata = true,
                           .checks_expiry = checks_expiry});
        }
    }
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

std::string expand_dnf_variables(std::string_view text, const Settings& variables) {
    const auto lookup = [&](const std::string& name) {
        return variables.contains(name) ? std::optional(variables.at(name)) : std::nullopt;
    };
    const auto expanded = expand_variables(text, lookup, 64 * kib);
    if (!expanded) throw sources_too_large("64 KiB for one setting");
    return *expanded;
}

ImageRepositories read_dnf_repositories(const GuestReader& guest, const Settings& os_release, const std::string& arch) {
    SourceReader reader(guest);
    auto& all = reader.all;
    const auto version = value_of(os_release, "VERSION_ID");
    const auto major = split(version, '.').front();
    all.variables = {{"arch", arch},
                     {"basearch", arch},
                     {"releasever", major},
                     {"releasever_major", major},
                     {"releasever_minor", cut(version, '.').value_or(Halves{}).value},
                     {"version_id", version}};
    for (const auto* directory : {"/etc/yum/vars", "/etc/dnf/vars"}) {
        for (const auto& file : guest.list(GuestPath(directory)))
            all.variables[file.name()] = trim(split(guest.head(file, 1024), '\n').front());
    }
    auto sections = parse_ini(config_text(guest, "/etc/dnf/dnf.conf"_guest));
    for (const auto& file : guest.list("/etc/yum.repos.d"_guest, ".repo"))
        append(sections, parse_ini(config_text(guest, file)));
    Section main;
    for (const auto& section : sections) {
        if (section.name == "main") {
            main = section;
            continue;
        }
        const auto repository = dnf_repository(reader, section, main);
        append(all.keys, repository.keys);
        if (is_on(section.get("enabled", "1"))) reader.enable(repository);
    }
    return all;
}

ImageRepositories read_apt_sources(const GuestReader& guest, Arch arch) {
    SourceReader reader(guest);
    auto& all = reader.all;
    all.keys = reader.keys_in("/etc/apt/trusted.gpg"_guest);
    for (const auto* suffix : {".gpg", ".asc", ".pgp"}) {
        for (const auto& file : guest.list("/etc/apt/trusted.gpg.d"_guest, suffix))
            append(all.keys, reader.keys_in(file));
    }
    const bool checks_expiry = checks_expiry_by_default(guest);
    auto lists = guest.list("/etc/apt/sources.list.d"_guest, ".list");
    lists.insert(lists.begin(), "/etc/apt/sources.list"_guest);
    for (const auto& file : lists) {
        for (const auto& line : config_lines(guest, file))
            add_apt_source(reader, apt_line_fields(line.text), arch, checks_expiry);
    }
    for (const auto& file : guest.list("/etc/apt/sources.list.d"_guest, ".sources")) {
        for (const auto& fields : parse_deb822(config_text(guest, file)))
            add_apt_source(reader, fields, arch, checks_expiry);
    }
    return all;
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
