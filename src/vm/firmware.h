#pragma once

#include "core/arch.h"
#include "core/text.h"

namespace imagebake {

/// qemu's arguments for UEFI firmware without Secure Boot, whose variables are thrown away. The firmware's package
/// describes it in /usr/share/qemu/firmware. Nothing if none is installed.
[[nodiscard]] std::optional<Strings> find_firmware(Arch arch);

/// A path inside one of qemu's options.
inline std::string qemu_path(const std::string& path) { return replace_all(path, ",", ",,"); }

}  // namespace imagebake
