#pragma once

#include "plan/boot_settings.h"
#include "profile/profile.h"
#include "survey/initramfs.h"
#include "system/units.h"

namespace imagebake {

/// What the wanted entries depend on. The profile's own files may bring an account, a unit, or a path that an
/// `if_exists` asks about.
struct Conditions {
    std::map<std::string, std::uint32_t> users{};
    std::map<std::string, std::uint32_t> groups{};
    std::map<UnitName, UnitState> units{};
    BootStyle boot = BootStyle::other;
    std::optional<InitramfsBuilder> initramfs_builder{};
    std::set<GuestPath> existed{};   // of the paths that `if_exists` asks about, before the edits
    std::set<GuestPath> existing{};  // and after them

    bool operator==(const Conditions&) const = default;
};

/// `after` is the image as the edits leave it.
[[nodiscard]] Conditions read_conditions(const GuestReader& before, const GuestReader& after, const Profile& profile);

}  // namespace imagebake
