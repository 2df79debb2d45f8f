#pragma once

#include "system/hazard.h"
#include "system/mounts.h"
#include "system/sysctls.h"

namespace imagebake {

/// Where signs are looked for. An image answers with what its files promise, and a node with what is in force.
struct Scene {
    const GuestReader& files;
    std::vector<Kernel> kernels;
    MountTable mounts;
    MountTable swaps;
    std::function<std::optional<SysctlLine>(const SysctlKey&)> sysctl;
    std::function<bool(const GuestPath&)> came_with_image;
};

/// What the hazards of one check find.
[[nodiscard]] Faults find_hazards(const Scene& scene, const std::vector<Hazard>& hazards, std::string_view check);
/// What that check says when they find nothing.
[[nodiscard]] std::string no_hazard_text(const std::vector<Hazard>& hazards, std::string_view check);

}  // namespace imagebake
