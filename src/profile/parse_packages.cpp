#include <fmt/core.h>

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
    if (const auto halves = cut(name.text, '=')) {
        if (!version.is_empty()) fields.complain(version, "this entry gives its version twice");
        version = name;
        name.text = halves->key;
        version.text = halves->value;
    }
    PackageSpec spec{.name = fields.word(name, "_-.+:~", "package name"),
                     .absent = fields.flag(item["absent"]),
                     .why = fields.why(item)};
    if (!version.is_empty()) spec.version = fields.word(version, "_-.+:~^*?", "version, such as 1.34.2 or 1.34.*");
    if (!item["hold"].is_empty()) spec.hold = fields.flag(item["hold"]);
    if (spec.absent && (!spec.version.empty() || spec.hold.value_or(false)))
        fields.complain(item, "an absent package can have no version and no hold", "remove one or the other");
    return spec.name.empty() ? std::nullopt : std::optional(spec);
}

}  // namespace

std::vector<PackageSpec> parse_packages(Fields& fields, const Node& node) {
    std::vector<PackageSpec> packages;
    for (const auto& item : Fields::list(node)) {
        const auto spec = item.is_empty() ? std::nullopt : parse_package(fields, item);
        if (!spec) continue;
        const auto contradicts = [&](const PackageSpec& other) {
            return other.name == spec->name && !(other.is_plain() && spec->is_plain());
        };
        if (std::any_of(packages.begin(), packages.end(), contradicts))
            fields.complain(item, spec->name + " is listed twice", "say all about it in one entry");
        packages.push_back(*spec);
    }
    return packages;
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
