#pragma once

#include "core/place.h"
#include "core/settings.h"

namespace imagebake {

/// A line of fstab or of the kernel's table, or a mount or swap unit.
struct MountEntry {
    std::string source;
    GuestPath mount_point;
    std::string type;
    Strings options;
    Place where;

    [[nodiscard]] bool has_option(std::string_view option) const { return contains(options, option); }
    [[nodiscard]] bool is_swap() const { return type == "swap"; }
    [[nodiscard]] bool is_bind() const { return has_option("bind") || has_option("rbind"); }
    [[nodiscard]] bool is_mounted_at_boot() const { return !has_option("noauto") || has_option("x-systemd.automount"); }
    /// False for memory, the network, a directory and a file.
    [[nodiscard]] bool is_on_device() const;
};
using MountTable = std::vector<MountEntry>;

/// Takes lines as fstab and /proc/self/mounts have them. Those that mount would not take are left out.
[[nodiscard]] MountTable parse_mount_lines(const std::vector<ConfigLine>& lines);

/// The filesystems that fstab and the enabled mount units name, with parents before children.
[[nodiscard]] MountTable read_mounts(const GuestReader& guest);
/// The swap that fstab and the enabled swap units name.
[[nodiscard]] MountTable read_swaps(const GuestReader& guest);

/// The entry on which a resolved path lies; null if there is none. Of two for one mount point, the later is on top.
[[nodiscard]] const MountEntry* mount_holding(const MountTable& table, const GuestPath& path);

}  // namespace imagebake
