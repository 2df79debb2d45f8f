#include "profile/parse.h"

#include <fmt/core.h>

namespace imagebake {
namespace {

std::vector<Wanted<ModuleName>> parse_module_names(Fields& fields, const Node& node) {
    std::vector<Wanted<ModuleName>> modules;
    for (const auto& entry : fields.names(node, "_-:", "module name"))
        modules.push_back({ModuleName(entry.what), entry.why});
    return modules;
}

std::vector<Wanted<UnitName>> parse_unit_names(Fields& fields, const Node& node) {
    std::vector<Wanted<UnitName>> units;
    for (const auto& entry : fields.names(node, "_-.@:\\", "unit name")) {
        const auto stem = entry.what.substr(0, entry.what.rfind('.') + 1);
        const auto type = stem.empty() ? "" : slip_for(entry.what.substr(stem.size()), UnitName::types());
        if (!type.empty()) {
            fields.complain(node, "'" + entry.what + "' has no known type of unit",
                            fmt::format("did you mean '{}{}'?", stem, type));
        } else if (const auto name = UnitName::parse(entry.what)) {
            units.push_back({*name, entry.why});
        } else {
            fields.complain(node, "'" + entry.what + "' is not a valid unit name");
        }
    }
    return units;
}

/// Like a name, a pattern without a type is a service's.
std::vector<Wanted<std::string>> parse_unit_patterns(Fields& fields, const Node& node) {
    auto patterns = fields.names(node, "_-.@:*", "unit name or pattern");
    for (auto& [pattern, why] : patterns) {
        if (!pattern.ends_with('*') && !contains(UnitName::types(), split(pattern, '.').back())) pattern += ".service";
    }
    return patterns;
}

std::optional<ModulePackage> parse_module_package(Fields& fields, const Node& node) {
    if (node.is_empty() || !fields.section(node, {"name", "provides", "companion"})) return std::nullopt;
    if (node["name"].is_empty()) fields.complain(node, "this entry has no 'name'");
    return ModulePackage{.name = fields.line(node["name"]),
                         .provides = fields.line(node["provides"]),
                         .companion = fields.line(node["companion"])};
}

std::vector<Cni> parse_cnis(Fields& fields, const Node& node) {
    std::vector<Cni> cnis;
    for (const auto& item : Fields::list(node)) {
        if (item.kind == Node::Kind::map) fields.section(item, {"name", "chains_with"});
        const auto& name = item.kind == Node::Kind::map && !item["name"].is_empty() ? item["name"] : item;
        cnis.push_back({fields.word(name, "-", "CNI name"), fields.word_list(item["chains_with"], "-", "CNI name"),
                        fields.why(item)});
    }
    return cnis;
}

std::vector<Wanted<std::string>> parse_components(Fields& fields, const Node& node) {
    std::vector<Wanted<std::string>> components;
    for (const auto& item : Fields::list(node)) {
        if (auto name = fields.line(item); !name.empty()) components.push_back({std::move(name), fields.why(item)});
    }
    return components;
}

constexpr std::string_view label_letters = "_-./";

Settings parse_labels(Fields& fields, const Node& node) {
    Settings labels;
    for (const auto& entry : fields.entries(node)) {
        const auto& value = labels[entry.key] = fields.line(entry);
        if (entry.is_empty()) {
            fields.complain_of_blank(entry);
        } else if (entry.items.empty() && !is_label(entry.key, value)) {
            fields.complain(entry, "'" + entry.key + "' is not a valid label",
                            "a key has letters, digits and _-./, a value is one line, and each has 1 to 250 bytes");
        }
    }
    return labels;
}

/// The lists that a profile and its `drop:` spell alike.
void parse_lists(Fields& fields, const Node& node, Profile& profile, bool dropping) {
    Strings module_keys{"load", "require", "initramfs", "block", "options"};
    if (!dropping) module_keys.emplace_back("package");
    fields.section(node["modules"], module_keys);
    profile.load = parse_module_names(fields, node["modules"]["load"]);
    profile.require = parse_module_names(fields, node["modules"]["require"]);
    profile.initramfs = parse_module_names(fields, node["modules"]["initramfs"]);
    profile.block = parse_module_names(fields, node["modules"]["block"]);
    profile.module_options = parse_module_options(fields, node["modules"]["options"], dropping);
    profile.kernel = parse_kernel(fields, node["kernel"], dropping);
    profile.packages = parse_packages(fields, node["packages"]);
    fields.section(node["units"], {"mask", "enable", "disable"});
    profile.disable = parse_unit_names(fields, node["units"]["disable"]);
    profile.mask = parse_unit_names(fields, node["units"]["mask"]);
    profile.enable = parse_unit_names(fields, node["units"]["enable"]);
    fields.section(node["verifier"],
                   dropping ? Strings{"gate", "needs_cloud"} : Strings{"gate", "needs_cloud", "cilium_settle"});
    profile.needs_cloud = parse_unit_patterns(fields, node["verifier"]["needs_cloud"]);
    profile.gate = parse_unit_names(fields, node["verifier"]["gate"]);
    profile.firewall = parse_firewall(fields, node["firewall"], dropping);
}

Profile parse_drop(Fields& fields, const Node& node) {
    Profile drop;
    fields.section(node, {"components", "modules", "sysctls", "packages", "repositories", "units", "files", "firewall",
                          "verifier", "hooks", "hazards", "kernel", "labels", "images", "tests", "kubernetes"});
    parse_lists(fields, node, drop, true);
    drop.kubernetes.is_dropped = fields.flag(node["kubernetes"]);
    const auto& sysctls = node["sysctls"];
    for (const auto& item : sysctls.kind == Node::Kind::map ? fields.entries(sysctls) : Fields::list(sysctls)) {
        drop.sysctls.push_back(
            {SysctlKey(sysctls.kind == Node::Kind::map ? item.key : fields.line(item)), "", fields.why(item)});
    }
    for (const auto& item : Fields::list(node["files"])) {
        FileSpec file{fields.guest_path(item["path"].is_empty() ? item : item["path"]).value_or(GuestPath())};
        file.why = fields.why(item);
        drop.files.push_back(file);
    }
    for (const auto& item : Fields::list(node["hooks"])) {
        HookSpec hook{.what = fields.text(item["run"]), .why = fields.why(item)};
        if (!item["name"].is_empty()) {
            hook.what = fs::path(fields.line(item["name"]));
        } else if (item["run"].is_empty()) {
            hook.what = fs::path(fields.line(item["script"].is_empty() ? item : item["script"]));
        }
        drop.hooks.push_back(hook);
    }
    for (const auto& [name, why] : fields.names(node["hazards"], "-_", "hazard name"))
        drop.hazards.push_back({.name = name, .why = why});
    for (const auto& key : fields.word_list(node["labels"], label_letters, "label")) drop.labels[key] = "";
    for (const auto& [name, why] : fields.names(node["tests"], "_-.", "test name"))
        drop.tests.push_back({.what = {.name = name}, .why = why});
    drop.images = parse_images(fields, node["images"], true);
    drop.repositories = parse_repositories(fields, node["repositories"]);
    return drop;
}

}  // namespace

bool is_label(const std::string& key, const std::string& value) {
    constexpr std::size_t longest = 250;
    const bool is_line = !value.empty() && !has(value, "\n") && printable(value) == value;
    return is_word(key, label_letters) && is_line && key.size() <= longest && value.size() <= longest;
}

Layer parse_layer(const Node& document, const Provenance& from, std::vector<Problem>& problems) {
    Fields fields(from, problems);
    Layer layer;
    layer.directory = from.directory;
    fields.section(document,
                   {"schema",     "description", "extends",  "applies_to",   "detect", "components", "cni",
                    "modules",    "sysctls",     "packages", "repositories", "units",  "files",      "firewall",
                    "verifier",   "hooks",       "hazards",  "upgrade",      "kernel", "labels",     "generalize",
                    "kubernetes", "images",      "tests",    "drop"});
    if (const auto schema = fields.line(document["schema"]);
        !schema.empty() && schema != std::to_string(schema_version)) {
        fields.complain(document["schema"], "this imagebake reads schema 1, not '" + schema + "'",
                        "upgrade imagebake, or write 'schema: 1'");
    }
    if (const auto& extends = document["extends"]; !extends.is_empty())
        layer.extends = {fields.line(extends), fields.why(extends)};
    layer.components = parse_components(fields, document["components"]);
    layer.dropped_components = parse_components(fields, document["drop"]["components"]);
    if (const auto& detect = document["detect"]; !detect.is_empty() && fields.section(detect, {"packages"})) {
        layer.detect = fields.word_list(detect["packages"], "_-.+", "package name");
    }

    auto& own = layer.own;
    own.name = from.name;
    own.description = fields.line(document["description"]);
    for (const auto& field : fields.entries(document["applies_to"])) {
        if (field.is_empty()) fields.complain_of_blank(field);
        own.applies_to[field.key] = fields.word_list(field, "_-.:*?", "os-release value");
    }
    parse_lists(fields, document, own, false);
    own.cnis = parse_cnis(fields, document["cni"]);
    own.module_package = parse_module_package(fields, document["modules"]["package"]);
    own.sysctls = parse_sysctls(fields, document["sysctls"]);
    own.repositories = parse_repositories(fields, document["repositories"]);
    own.files = parse_files(fields, document["files"]);
    own.cilium_settle = fields.duration(document["verifier"]["cilium_settle"]);
    own.hooks = parse_hooks(fields, document["hooks"]);
    own.hazards = parse_hazards(fields, document["hazards"]);
    own.upgrade = parse_upgrade(fields, document["upgrade"]);
    own.labels = parse_labels(fields, document["labels"]);
    if (!document["generalize"].is_empty()) own.generalize = fields.flag(document["generalize"]);
    own.kubernetes = parse_kubernetes(fields, document["kubernetes"]);
    own.images = parse_images(fields, document["images"], false);
    own.tests = parse_tests(fields, document["tests"]);
    layer.drop = parse_drop(fields, document["drop"]);
    return layer;
}

}  // namespace imagebake
