#include <fmt/core.h>

#include <functional>

#include "profile/keys.h"
#include "profile/lists.h"

namespace imagebake {
namespace {

constexpr Field load_field{"load", shape::names, "Must exist, and are loaded at boot"};
constexpr Field require_field{"require", shape::names, "Must exist"};
constexpr Field initramfs_field{"initramfs", shape::names, "Must be in each kernel or its initramfs"};
constexpr Field block_field{"block", shape::names, "May not be loaded"};
constexpr Field module_package_fields[]{
    {"name", shape::needed_text}, {"provides", shape::text}, {"companion", shape::text}};
constexpr Field modules_fields[]{
    load_field,
    require_field,
    initramfs_field,
    block_field,
    {"options", shape::map_of({.plain = R"({"type": ["object", "null"]})"}),
     "For each module, its options and their values"},
    {"package", shape::section(module_package_fields), "The package that holds the modules which a kernel lacks"},
};
constexpr Field dropped_modules_fields[]{
    load_field, require_field, initramfs_field, block_field, {"options", shape::names, "As in nf_conntrack.hashsize"},
};

/// One of the section's lists of names.
struct ModuleList {
    const char* key;
    std::vector<Wanted<ModuleName>> Profile::*member;
    Winner winner = Winner::first;
    bool is_written_if_empty = false;
};
constexpr ModuleList module_lists[]{
    {.key = load_field.name, .member = &Profile::load, .is_written_if_empty = true},
    {.key = require_field.name, .member = &Profile::require, .is_written_if_empty = true},
    {.key = initramfs_field.name, .member = &Profile::initramfs, .winner = Winner::last},
    {.key = block_field.name, .member = &Profile::block},
};

void read_module_lists(Fields& fields, const Node& node, Profile& profile) {
    for (const auto& list : module_lists) {
        for (const auto& [name, why] : fields.names(node[list.key], "_-:", "module name"))
            (profile.*list.member).push_back({ModuleName(name), why});
    }
}

std::vector<ModuleOption> parse_module_options(Fields& fields, const Node& node) {
    std::vector<ModuleOption> options;
    for (const auto& module : fields.entries(node)) {
        if (!is_word(module.key, "_-")) fields.complain(module, "'" + module.key + "' is not a valid module name");
        for (const auto& entry : fields.entries(module)) {
            if (!is_word(entry.key, "_-.")) fields.complain(entry, "'" + entry.key + "' is not a valid option name");
            if (entry.kind == Node::Kind::map) fields.section(entry, shape::value_fields);
            const auto& given = entry.kind == Node::Kind::map ? entry["value"] : entry;
            if (given.is_empty()) fields.complain_of_blank(entry);
            auto value = fields.line(given);
            // The kernel does not take YAML's words for a truth value.
            if (lower(value) == "true" || lower(value) == "false") value = lower(value) == "true" ? "1" : "0";
            if (!given.is_empty() && !is_word(value, unquoted_letters)) {
                fields.complain(given, fmt::format("'{}' is not a valid value for {}", value, entry.key),
                                fmt::format("use letters, digits and {}", unquoted_letters));
            }
            options.push_back({.module = ModuleName(module.key),
                               .name = replace_all(entry.key, "-", "_"),
                               .value = value,
                               .why = fields.why(entry)});
        }
    }
    return options;
}

std::optional<ModulePackage> parse_module_package(Fields& fields, const Node& node) {
    if (node.is_empty() || !fields.section(node, module_package_fields)) return std::nullopt;
    if (node["name"].is_empty()) fields.complain(node, "this entry has no 'name'");
    return ModulePackage{.name = fields.line(node["name"]),
                         .provides = fields.line(node["provides"]),
                         .companion = fields.line(node["companion"])};
}

void read_modules(Fields& fields, const Node& node, Layer& layer) {
    fields.section(node, modules_fields);
    read_module_lists(fields, node, layer.own);
    layer.own.module_options = parse_module_options(fields, node["options"]);
    layer.own.module_package = parse_module_package(fields, node["package"]);
}

void merge_modules(Profile& profile, const Profile& top) {
    for (const auto& list : module_lists) add_names(profile.*list.member, top.*list.member, list.winner);
    add_entries(profile.module_options, top.module_options, std::mem_fn(&ModuleOption::key), Winner::last);
    if (top.module_package) profile.module_package = top.module_package;
}

Json write_modules(const Profile& profile, const DocumentWriter& writer) {
    Json section;
    for (const auto& list : module_lists) {
        const auto& modules = profile.*list.member;
        if (list.is_written_if_empty || !modules.empty()) section[list.key] = writer.named(modules);
    }
    for (const auto& option : profile.module_options)
        section["options"][option.module.str()][option.name] = writer.explained({{"value", option.value}}, option.why);
    if (const auto& package = profile.module_package) {
        auto& item = section["package"] = {{"name", package->name}};
        set_given(item, "provides", package->provides);
        set_given(item, "companion", package->companion);
    }
    return section;
}

void read_dropped_modules(Fields& fields, const Node& node, Layer& layer) {
    fields.section(node, dropped_modules_fields);
    read_module_lists(fields, node, layer.drop);
    for (const auto& [key, why] : fields.names(node["options"], "_-.", "option, such as nf_conntrack.hashsize")) {
        const auto halves = cut(replace_all(key, "-", "_"), '.').value_or(Halves{.key = key, .value = ""});
        layer.drop.module_options.push_back(
            {.module = ModuleName(halves.key), .name = halves.value, .value = "", .why = why});
    }
}

void drop_modules(Profile& profile, const Profile& drop, std::vector<Problem>& problems) {
    for (const auto& list : module_lists) drop_names(profile.*list.member, drop.*list.member, problems);
    drop_entries(profile.module_options, drop.module_options, std::mem_fn(&ModuleOption::key), problems);
}

void forget_modules(Profile& profile, const std::string& component) {
    for (const auto& list : module_lists) forget_entries(profile.*list.member, component);
    forget_entries(profile.module_options, component);
}

void find_module_conflicts(const Profile& profile, std::vector<Problem>& problems) {
    auto needed = profile.modules();
    append(needed, profile.initramfs);
    for (const auto& blocked : profile.block) {
        for (const auto& module : needed) {
            if (module.what != blocked.what) continue;
            problems.push_back({.message = fmt::format("module {} is both blocked and needed ({})", module.what.str(),
                                                       module.why.reason),
                                .hint = "unblock it, or name it under drop: {modules: ...}",
                                .where = blocked.why.where});
        }
    }
}

}  // namespace

constinit const ProfileKey modules_key{
    .name = "modules",
    .help = "Kernel modules to load, require or block, and their options",
    .shape = shape::section(modules_fields),
    .read = read_modules,
    .merge = merge_modules,
    .write = write_modules,
    .drop = {.shape = shape::section(dropped_modules_fields), .read = read_dropped_modules, .take_away = drop_modules},
    .forget_baked = forget_modules,
    .find_conflicts = find_module_conflicts,
};

}  // namespace imagebake
