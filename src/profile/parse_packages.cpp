#include <fmt/core.h>

#include <map>

#include "profile/parse.h"

namespace imagebake {
namespace {

std::optional<PackageSpec> parse_package(Fields& fields, const Node& item) {
    const bool is_map = item.kind == Node::Kind::map;
    if (is_map) fields.section(item, {"name", "version", "hold", "absent", "reason"});
    if (is_map && item["name"].is_empty()) {
        fields.complain(item, "this entry has no 'name'");
        return std::nullopt;
    }
    auto name = is_map ? item["name"] : item;
    auto version = item["version"];
    if (const auto halves = cut(replace_all(name.text, ">=", "=>="), '=')) {
        if (!version.is_empty()) fields.complain(version, "this entry gives its version twice");
        version = name;
        name.text = halves->key;
        version.text = halves->value;
    }
    PackageSpec spec{.name = fields.word(name, "_-.+:~", "package name"),
                     .absent = fields.flag(item["absent"]),
                     .why = fields.why(item)};
    if (version.text.starts_with(">=")) {
        version.text.erase(0, 2);
        spec.version = ">=" + fields.word(version, ".", "least version, such as >=1.7");
    } else if (!version.is_empty()) {
        spec.version = fields.word(version, "_-.+:~^*?", "version, such as 1.34.2 or 1.34.*");
    }
    if (!item["hold"].is_empty()) spec.hold = fields.flag(item["hold"]);
    if (spec.absent && (!spec.version.empty() || spec.hold.value_or(false)))
        fields.complain(item, "an absent package can have no version and no hold", "remove one or the other");
    return spec.name.empty() ? std::nullopt : std::optional(spec);
}

}  // namespace

std::vector<PackageSpec> parse_packages(Fields& fields, const Node& node) {
    std::vector<PackageSpec> packages;
    std::map<std::string, bool> is_plain;  // of the names so far
    for (const auto& item : Fields::list(node)) {
        const auto spec = item.is_empty() ? std::nullopt : parse_package(fields, item);
        if (!spec) continue;
        const auto [earlier, is_first] = is_plain.emplace(spec->name, spec->is_plain());
        earlier->second = earlier->second && spec->is_plain();
        if (!is_first && !earlier->second)
            fields.complain(item, spec->name + " is listed twice", "say all about it in one entry");
        packages.push_back(*spec);
    }
    return packages;
}

Strings parse_fingerprints(Fields& fields, const Node& node) {
    Strings fingerprints;
    for (const auto& item : Fields::list(node)) {
        const auto text = lower(join(words(fields.line(item)), ""));  // gpg prints it in groups
        if (text.size() != 40 || text.find_first_not_of("0123456789abcdef") != std::string::npos) {
            fields.complain(item, "'" + item.text + "' is not a key's fingerprint",
                            "it has 40 hex digits, which 'gpg --show-keys FILE' prints");
        }
        fingerprints.push_back(text);
    }
    return fingerprints;
}

std::vector<RepositorySpec> parse_repositories(Fields& fields, const Node& node) {
    std::vector<RepositorySpec> repositories;
    for (const auto& item : Fields::list(node)) {
        if (item.kind == Node::Kind::map) {
            fields.section(item, {"url", "suite", "components", "keys", "key_url", "fingerprints", "repo_gpgcheck",
                                  "fallback", "only_on", "reason"});
        }
        RepositorySpec repository{.url = fields.line(item.kind == Node::Kind::scalar ? item : item["url"]),
                                  .suite = fields.line(item["suite"]),
                                  .components = fields.word_list(item["components"], "_-./", "component"),
                                  .keys = {},
                                  .signed_metadata = fields.flag(item["repo_gpgcheck"]),
                                  .fallback = fields.flag(item["fallback"]),
                                  .only_on = fields.line(item["only_on"]),
                                  .why = fields.why(item)};
        for (const auto& key : Fields::list(item["keys"])) repository.keys.push_back(fields.host_path(key));
        if (const auto fingerprints = parse_fingerprints(fields, item["fingerprints"]);
            fingerprints.empty() != item["key_url"].is_empty()) {
            fields.complain(item, "'key_url' and 'fingerprints' go together", "give both, or a file under 'keys'");
        } else if (!fingerprints.empty()) {
            if (fields.is_manifest()) fields.complain(item, "a manifest cannot add a key");
            repository.pinned_key = {.url = fields.url(item["key_url"], "'key_url'"), .fingerprints = fingerprints};
        }
        if (!repository.url.starts_with("http://") && !repository.url.starts_with("https://") &&
            !repository.url.starts_with("file:/")) {
            fields.complain(item, "a repository needs a 'url' that starts with https://, http:// or file:/");
        }
        repositories.push_back(repository);
    }
    return repositories;
}

std::optional<Upgrade> parse_upgrade(Fields& fields, const Node& node) {
    const auto value = lower(fields.line(node));
    if (value.empty()) return std::nullopt;
    if (const auto upgrade = upgrade_named(value)) return upgrade;
    fields.complain(node, fmt::format("'upgrade' must be none, security or all, not '{}'", value),
                    suggest(value, {"none", "security", "all"}));
    return std::nullopt;
}

}  // namespace imagebake
