#pragma once

#include "system/kernels.h"

namespace imagebake {

/// Whether the kernel is an EFI program with a signature in it. Whose that is, only the firmware can say.
[[nodiscard]] bool has_signature(const GuestReader& guest, const Kernel& kernel);

}  // namespace imagebake
