#include "profile/keys.h"
#include "profile/lists.h"

namespace imagebake {
namespace {

constexpr Field mask_field{"mask", shape::names};
constexpr Field enable_field{"enable", shape::names};
constexpr Field disable_field{"disable", shape::names};
constexpr Field units_fields[]{mask_field, enable_field, disable_field};

struct UnitList {
    const char* key;
    std::vector<Wanted<UnitName>> Profile::*member;
    bool is_written_if_empty = true;
};
constexpr UnitList unit_lists[]{
    {.key = mask_field.name, .member = &Profile::mask},
    {.key = enable_field.name, .member = &Profile::enable},
    {.key = disable_field.name, .member = &Profile::disable, .is_written_if_empty = false},
};

void read_unit_lists(Fields& fields, const Node& node, Profile& profile) {
    fields.section(node, units_fields);
    for (const auto& list : unit_lists) profile.*list.member = fields.unit_names(node[list.key]);
}

void read_units(Fields& fields, const Node& node, Layer& layer) { read_unit_lists(fields, node, layer.own); }

void merge_units(Profile& profile, const Profile& top) {
    for (const auto& list : unit_lists) add_names(profile.*list.member, top.*list.member);
}

Json write_units(const Profile& profile, const DocumentWriter& writer) {
    Json section;
    for (const auto& list : unit_lists) {
        const auto& units = profile.*list.member;
        if (list.is_written_if_empty || !units.empty()) section[list.key] = writer.named(units);
    }
    return section;
}

void read_dropped_units(Fields& fields, const Node& node, Layer& layer) { read_unit_lists(fields, node, layer.drop); }

void drop_units(Profile& profile, const Profile& drop, std::vector<Problem>& problems) {
    for (const auto& list : unit_lists) drop_names(profile.*list.member, drop.*list.member, problems);
}

void forget_units(Profile& profile, const std::string& component) {
    for (const auto& list : unit_lists) forget_entries(profile.*list.member, component);
}

void find_unit_conflicts(const Profile& profile, std::vector<Problem>& problems) {
    for (const auto& unit : profile.enable) {
        if (!profile.masks(unit.what.str())) continue;
        problems.push_back({unit.what.str() + " is both masked and enabled",
                            "to keep it, add drop: {units: {mask: [" + unit.what.str() + "]}}", unit.why.where});
    }
    for (const auto& [unit, why] : profile.disable) {
        const auto is_same = [&name = unit](const auto& other) { return other.what == name; };
        if (std::none_of(profile.enable.begin(), profile.enable.end(), is_same)) continue;
        problems.push_back({.message = unit.str() + " is both enabled and disabled",
                            .hint = "remove one of the two, or name the inherited one under drop: {units: ...}",
                            .where = why.where});
    }
}

}  // namespace

constinit const ProfileKey units_key{
    .name = "units",
    .help = "systemd units to mask, enable or disable",
    .shape = shape::section(units_fields),
    .read = read_units,
    .merge = merge_units,
    .write = write_units,
    .drop = {.shape = shape::section(units_fields), .read = read_dropped_units, .take_away = drop_units},
    .forget_baked = forget_units,
    .find_conflicts = find_unit_conflicts,
};

}  // namespace imagebake
