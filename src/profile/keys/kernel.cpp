#include <fmt/core.h>

#include "profile/keys.h"
#include "profile/lists.h"

namespace imagebake {
namespace {

constexpr Field argument_fields[]{{"add", shape::names}, {"remove", shape::names, "May hold *"}};
constexpr Field arguments_field{"arguments", shape::section(argument_fields)};
constexpr Shape keep_shape{.plain = R"({"anyOf": [{"type": "integer", "minimum": 1}, {"const": "all"}]})",
                           .blank = Blank::refused_quoted};
constexpr Field kernel_fields[]{
    {"version", shape::choice, "keep, latest, or a release as 'uname -r' prints it"},
    {"keep", keep_shape, "How many kernels stay"},
    arguments_field,
};
constexpr Field dropped_kernel_fields[]{arguments_field};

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
        auto next = first.where;
        next.column += first.text.size() + 1;
        const bool follows_closely = items[i].where == next;
        if (!follows_closely || !has(first.text, "=")) continue;
        fields.complain(first, fmt::format("YAML reads {},{} as two arguments", first.text, items[i].text),
                        "put it in quotes; or, if they are two, put a space after the comma");
    }
}

ArgumentRules parse_argument_rules(Fields& fields, const Node& node) {
    fields.section(node, argument_fields);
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

KernelSpec parse_kernel(Fields& fields, const Node& node, std::span<const Field> allowed) {
    fields.section(node, allowed);
    return {.choice = parse_kernel_choice(fields, node["version"]),
            .keep = parse_keep(fields, node["keep"]),
            .arguments = parse_argument_rules(fields, node["arguments"])};
}

void read_kernel(Fields& fields, const Node& node, Layer& layer) {
    layer.own.kernel = parse_kernel(fields, node, kernel_fields);
}

/// What a later file removes is no longer added.
void add_arguments(ArgumentRules& to, const ArgumentRules& from) {
    std::erase_if(to.add, [&](const auto& argument) { return from.removes(argument.what); });
    std::erase_if(to.remove, [&](const auto& glob) { return from.adds(glob.what); });
    to.add_after(from);
    add_names(to.remove, from.remove);
}

void merge_kernel(Profile& profile, const Profile& top) {
    if (top.kernel.choice) profile.kernel.choice = top.kernel.choice;
    if (top.kernel.keep) profile.kernel.keep = top.kernel.keep;
    add_arguments(profile.kernel.arguments, top.kernel.arguments);
}

Json write_kernel(const Profile& profile, const DocumentWriter& writer) {
    const auto& spec = profile.kernel;
    auto section = Json::object();
    if (spec.choice) section["version"] = spec.choice->str();
    if (spec.keep) section["keep"] = *spec.keep == all_kernels ? Json("all") : Json(*spec.keep);
    if (!spec.arguments.empty())
        section["arguments"] = {{"add", writer.named(spec.arguments.add)},
                                {"remove", writer.named(spec.arguments.remove)}};
    return if_given(section);
}

void read_dropped_kernel(Fields& fields, const Node& node, Layer& layer) {
    layer.drop.kernel = parse_kernel(fields, node, dropped_kernel_fields);
}

void drop_kernel(Profile& profile, const Profile& drop, std::vector<Problem>& problems) {
    drop_names(profile.kernel.arguments.add, drop.kernel.arguments.add, problems);
    drop_names(profile.kernel.arguments.remove, drop.kernel.arguments.remove, problems);
}

void forget_kernel(Profile& profile, const std::string& component) {
    forget_entries(profile.kernel.arguments.add, component);
    forget_entries(profile.kernel.arguments.remove, component);
}

}  // namespace

constinit const ProfileKey kernel_key{
    .name = "kernel",
    .help = "Which kernel boots, how many stay, and their command line",
    .shape = shape::section(kernel_fields),
    .read = read_kernel,
    .merge = merge_kernel,
    .write = write_kernel,
    .drop = {.shape = shape::section(dropped_kernel_fields), .read = read_dropped_kernel, .take_away = drop_kernel},
    .forget_baked = forget_kernel,
};

}  // namespace imagebake
