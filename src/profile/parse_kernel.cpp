#include <fmt/core.h>

#include "profile/parse.h"

namespace imagebake {
namespace {

/// These mean nothing to GRUB, a shell or modprobe, so an argument or a value needs no quotes in any of their files.
constexpr std::string_view unquoted_letters = "_-.,:=/+@%";

std::optional<KernelChoice> parse_kernel_choice(Fields& fields, const Node& node) {
    const auto value = fields.line(node);
    if (value.empty()) return std::nullopt;
    if (lower(value) == "keep") return KernelChoice{};
    if (lower(value) == "latest") return KernelChoice{.kind = KernelChoice::Kind::latest};
    if (is_word(value, "_-.+~") && std::isdigit(static_cast<unsigned char>(value[0])) != 0)
        return KernelChoice{.kind = KernelChoice::Kind::release, .release = KernelRelease(value)};
    fields.complain(node, "'" + value + "' is no kernel version", "write keep, latest, or what 'uname -r' prints");
    return std::nullopt;
}

std::optional<std::size_t> parse_keep(Fields& fields, const Node& node) {
    const auto value = lower(fields.line(node));
    if (value.empty()) return std::nullopt;
    const auto count = value == "all" ? all_kernels : parse_number(value).value_or(0);
    if (count == 0) fields.complain(node, "'keep' must be 'all' or a number from 1 up, not '" + value + "'");
    return std::min<std::size_t>(count, all_kernels);
}

/// In brackets, YAML cuts console=ttyS0,115200 in two at its comma.
void find_cut_arguments(Fields& fields, const Node& node) {
    const auto items = Fields::list(node);
    for (std::size_t i = 1; i < items.size(); ++i) {
        const auto& first = items[i - 1];
        const auto line = first.where.substr(0, first.where.rfind(':') + 1);
        const auto column = parse_number(first.where.substr(line.size())).value_or(0);
        const bool follows_closely = items[i].where == line + std::to_string(column + first.text.size() + 1);
        if (!follows_closely || !has(first.text, "=")) continue;
        fields.complain(first, fmt::format("YAML reads {},{} as two arguments", first.text, items[i].text),
                        "put it in quotes; or, if they are two, put a space after the comma");
    }
}

ArgumentRules parse_argument_rules(Fields& fields, const Node& node) {
    fields.section(node, {"add", "remove"});
    find_cut_arguments(fields, node["add"]);
    find_cut_arguments(fields, node["remove"]);
    ArgumentRules rules{
        .add = fields.names(node["add"], unquoted_letters, "kernel argument"),
        .remove = fields.names(node["remove"], std::string(unquoted_letters) + "*?", "kernel argument")};
    for (const auto& [glob, why] : rules.remove) {
        if (rules.adds(glob)) fields.complain(node, glob + " is both added and removed", "remove one of the two");
        const bool takes_root = glob.starts_with("root=") || glob_matches(glob, "root=UUID=0");
        const auto names_root = [](const auto& added) { return added.what.starts_with("root="); };
        if (takes_root && std::none_of(rules.add.begin(), rules.add.end(), names_root))
            fields.complain(node["remove"], "'" + glob + "' would remove root=, without which no kernel boots");
    }
    return rules;
}

}  // namespace

KernelSpec parse_kernel(Fields& fields, const Node& node, bool dropping) {
    fields.section(node, dropping ? Strings{"arguments"} : Strings{"version", "keep", "arguments"});
    return {.choice = parse_kernel_choice(fields, node["version"]),
            .keep = parse_keep(fields, node["keep"]),
            .arguments = parse_argument_rules(fields, node["arguments"])};
}

std::vector<ModuleOption> parse_module_options(Fields& fields, const Node& node, bool dropping) {
    std::vector<ModuleOption> options;
    if (dropping) {
        for (const auto& [key, why] : fields.names(node, "_-.", "option, such as nf_conntrack.hashsize")) {
            const auto halves = cut(replace_all(key, "-", "_"), '.').value_or(Halves{.key = key, .value = ""});
            options.push_back({.module = ModuleName(halves.key), .name = halves.value, .value = "", .why = why});
        }
        return options;
    }
    for (const auto& module : fields.entries(node)) {
        if (!is_word(module.key, "_-")) fields.complain(module, "'" + module.key + "' is not a valid module name");
        for (const auto& entry : fields.entries(module)) {
            if (!is_word(entry.key, "_-.")) fields.complain(entry, "'" + entry.key + "' is not a valid option name");
            if (entry.kind == Node::Kind::map) fields.section(entry, {"value", "reason"});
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

}  // namespace imagebake
