#pragma once

#include "host/scratch.h"
#include "system/modules.h"

namespace imagebake {

/// Reads the binary indexes that modprobe itself reads. This is the libkmod adapter.
/// Only the indexes are used: libkmod's lookups would bring in the host's files, modprobe.d and command line.
[[nodiscard]] ModuleIndex read_module_index(const GuestReader& guest, const KernelRelease& release,
                                            const Scratch& scratch);

}  // namespace imagebake
