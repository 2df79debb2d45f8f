#pragma once

#include "guest/preserved.h"
#include "system/kernels.h"

namespace imagebake {

// Scripts take the running kernel for the image's, but it is the appliance's. So `uname -r`, a bare `depmod` and a bare
// `dracut` are given the image's default kernel. A program that asks the kernel itself still hears the truth.

/// Makes the command find our uname and depmod first. They answer with the first of the releases that has its modules
/// at that moment, since a transaction may be halfway through a change of kernels.
void pose_as_kernel(Command& command, const std::vector<KernelRelease>& releases);

/// The default kernel's, or none.
[[nodiscard]] std::vector<KernelRelease> default_release(const GuestReader& guest);

/// rpm and dracut each set a PATH of their own. Until the result is restored, they ask our uname too.
[[nodiscard]] Preserved spread_pose(Guest& guest);

}  // namespace imagebake
