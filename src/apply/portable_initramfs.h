#pragma once

#include "guest/preserved.h"
#include "system/modules.h"

namespace imagebake {

/// Left alone, dracut fits an initramfs to the machine that it runs on, which is the appliance. So does initramfs-tools
/// with MODULES=dep. Until the result is restored, both make one for any machine, with these drivers in it, and no
/// rescue image is made.
[[nodiscard]] Preserved make_initramfs_portable(Guest& guest, const std::set<ModuleName>& drivers);

}  // namespace imagebake
