#include "plan/conditions.h"

namespace imagebake {
namespace {

std::map<std::string, std::uint32_t> read_ids(const GuestReader& image, const GuestPath& file) {
    std::map<std::string, std::uint32_t> ids{{"root", 0}};
    for (const auto& line : config_lines(image, file)) {
        const auto fields = split(line.text, ':');
        const auto id = fields.size() > 2 ? parse_number(fields[2]) : std::nullopt;
        if (id) ids.emplace(fields[0], static_cast<std::uint32_t>(*id));
    }
    return ids;
}

void add_unit_to_enable(const GuestReader& image, const UnitName& name, std::map<UnitName, UnitState>& units) {
    if (units.contains(name) || units.size() > 1000) return;
    auto& unit = units[name] = read_unit(image, name);
    unit.links.clear();  // they follow from the edits, not the edits from them
    for (const auto& other : unit.also) add_unit_to_enable(image, other, units);
}

}  // namespace

Conditions read_conditions(const GuestReader& before, const GuestReader& after, const Profile& profile) {
    Conditions conditions{.users = read_ids(after, "/etc/passwd"_guest), .groups = read_ids(after, "/etc/group"_guest)};
    for (const auto& unit : profile.mask) conditions.units[unit.what] = read_unit(before, unit.what);
    for (const auto& unit : profile.disable) conditions.units[unit.what] = read_unit(before, unit.what);
    if (!grub_settings_text(profile.kernel).empty()) conditions.boot = boot_style(after);
    if (!profile.initramfs.empty()) conditions.initramfs_builder = initramfs_builder(after);
    for (const auto& unit : profile.enable) add_unit_to_enable(after, unit.what, conditions.units);
    for (const auto& file : profile.files) {
        if (!file.if_exists) continue;
        if (before.stat(*file.if_exists)) conditions.existed.insert(*file.if_exists);
        if (after.stat(*file.if_exists)) conditions.existing.insert(*file.if_exists);
    }
    return conditions;
}

}  // namespace imagebake
