#include "packages/rpm/dnf_repositories.h"

#include "packages/rpm/dnf_variables.h"

namespace imagebake {
namespace {

void add_excludes(SourceRules& rules, const Section& section) {
    append(rules.exclude, list_of(section.get("exclude") + " " + section.get("excludepkgs")));
    append(rules.include, list_of(section.get("includepkgs")));
}

Repository dnf_repository(SourceReader& reader, const Section& section, const Section& main) {
    const auto get = [&](std::string_view key) { return expand_dnf_variables(section.get(key), reader.all.variables); };
    Repository repository{.name = section.name,
                          .from_image = true,
                          .urls = list_of(get("baseurl")),
                          .mirror_list = get("metalink").empty() ? get("mirrorlist") : get("metalink")};
    if (!repository.mirror_list.empty()) repository.variables = reader.all.variables;
    repository.signed_metadata = is_on(section.get("repo_gpgcheck", main.get("repo_gpgcheck")));
    repository.rules = reader.all.rules;
    add_excludes(repository.rules, section);
    // For dnf the lowest number wins, and 99 is the default.
    repository.rules.priority =
        99 - static_cast<int>(std::min<std::uint64_t>(parse_number(get("priority")).value_or(99), 999));
    for (const auto& key : list_of(get("gpgkey"))) {
        if (lower(key).starts_with("file:")) {
            append(repository.keys, reader.keys_in(GuestPath(key.substr(5))));
        } else {
            repository.key_urls.push_back(key);
        }
    }
    return repository;
}

}  // namespace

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
            add_excludes(all.rules, main);
            continue;
        }
        const auto repository = dnf_repository(reader, section, main);
        append(all.keys, repository.keys);
        if (is_on(section.get("enabled", "1"))) reader.enable(repository);
    }
    return all;
}

}  // namespace imagebake
