#include "profile/keys.h"
#include "profile/lists.h"

namespace imagebake {
namespace {

constexpr Field gate_field{"gate", shape::names, "Services that start only if the verifier passes"};
constexpr Field needs_cloud_field{"needs_cloud", shape::names,
                                  "Units that may fail in a boot test, which has no network"};
constexpr Field cilium_settle_field{"cilium_settle", shape::duration};
constexpr Field verifier_fields[]{gate_field, needs_cloud_field, cilium_settle_field};
constexpr Field dropped_verifier_fields[]{gate_field, needs_cloud_field};

/// Like a name, a pattern without a type is a service's.
std::vector<Wanted<std::string>> parse_unit_patterns(Fields& fields, const Node& node) {
    auto patterns = fields.names(node, "_-.@:*", "unit name or pattern");
    for (auto& [pattern, why] : patterns) {
        if (!pattern.ends_with('*') && !contains(UnitName::types(), split(pattern, '.').back())) pattern += ".service";
    }
    return patterns;
}

void read_verifier_lists(Fields& fields, const Node& node, Profile& profile) {
    profile.needs_cloud = parse_unit_patterns(fields, node[needs_cloud_field.name]);
    profile.gate = fields.unit_names(node[gate_field.name]);
}

void read_verifier(Fields& fields, const Node& node, Layer& layer) {
    fields.section(node, verifier_fields);
    read_verifier_lists(fields, node, layer.own);
    layer.own.cilium_settle = fields.duration(node[cilium_settle_field.name]);
}

void merge_verifier(Profile& profile, const Profile& top) {
    add_names(profile.gate, top.gate);
    add_names(profile.needs_cloud, top.needs_cloud);
    if (top.cilium_settle) profile.cilium_settle = top.cilium_settle;
}

Json write_verifier(const Profile& profile, const DocumentWriter& writer) {
    Json section;
    section[gate_field.name] = writer.named(profile.gate);
    section[needs_cloud_field.name] = writer.named(profile.needs_cloud);
    if (profile.cilium_settle) section[cilium_settle_field.name] = profile.cilium_settle->count();
    return section;
}

void read_dropped_verifier(Fields& fields, const Node& node, Layer& layer) {
    fields.section(node, dropped_verifier_fields);
    read_verifier_lists(fields, node, layer.drop);
}

void drop_verifier(Profile& profile, const Profile& drop, std::vector<Problem>& problems) {
    drop_names(profile.gate, drop.gate, problems);
    drop_names(profile.needs_cloud, drop.needs_cloud, problems);
}

void forget_verifier(Profile& profile, const std::string& component) {
    forget_entries(profile.gate, component);
    forget_entries(profile.needs_cloud, component);
}

bool ssh_depends_on(const UnitName& unit) {
    const Strings stems{"ssh",        "cloud-", "google-", "NetworkManager",
                        "systemd-",   "dbus",   "network", "ec2-instance-connect",
                        "imagebake-", "user@"};
    return std::any_of(stems.begin(), stems.end(), [&](const auto& stem) { return unit.str().starts_with(stem); });
}

void find_gate_conflicts(const Profile& profile, std::vector<Problem>& problems) {
    for (const auto& unit : profile.gate) {
        if (!unit.what.str().ends_with(".service")) {
            problems.push_back({"only a service can be gated, not " + unit.what.str(), "", unit.why.where});
        } else if (ssh_depends_on(unit.what)) {
            problems.push_back({"gating " + unit.what.str() + " could lock you out of a node that fails",
                                "gate kubelet.service instead", unit.why.where});
        }
    }
}

}  // namespace

constinit const ProfileKey verifier_key{
    .name = "verifier",
    .help = "What waits for the verifier at boot, and what the verifier waits for or excuses",
    .shape = shape::section(verifier_fields),
    .read = read_verifier,
    .merge = merge_verifier,
    .write = write_verifier,
    .drop = {.shape = shape::section(dropped_verifier_fields),
             .read = read_dropped_verifier,
             .take_away = drop_verifier},
    .forget_baked = forget_verifier,
    .find_conflicts = find_gate_conflicts,
};

}  // namespace imagebake
