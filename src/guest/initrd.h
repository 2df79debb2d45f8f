#pragma once

#include "core/host_file.h"

namespace imagebake {

/// Copies supermin's initrd without the drivers that our appliance has no device for. Loading them is a fifth of a
/// launch. They stay in the appliance's root, where the kernel can still ask for them.
void trim_initrd(const fs::path& from, const fs::path& to);

}  // namespace imagebake
