#pragma once

#include "system/live_system.h"
#include "system/scene.h"

namespace imagebake::on_node {

// What is in force on this machine, with the file that brought it about where there is one.

/// Nothing if the kernel has no such setting, or does not show it.
[[nodiscard]] std::optional<SysctlLine> live_sysctl(const LiveSystem& system, const SysctlFiles& files,
                                                    const SysctlKey& key);

[[nodiscard]] Scene live_scene(const LiveSystem& system, const Kernel& running, const SysctlFiles& sysctls);

/// Baked files that lie on the root filesystem, beneath another one.
[[nodiscard]] Faults hidden_files(const Scene& scene, const std::vector<GuestPath>& baked);

/// Whether udev knows a volume such as UUID=....
[[nodiscard]] bool has_volume(const std::string& tag);

}  // namespace imagebake::on_node
