#pragma once

#include "core/arch.h"
#include "core/error.h"
#include "core/host_file.h"

namespace imagebake {

/// A static qemu-user that runs programs of this architecture.
[[nodiscard]] std::optional<fs::path> find_emulator(Arch arch);

/// The features of x86-64-v3, which EL10's programs need, that a CPU with this /proc/cpuinfo lacks.
[[nodiscard]] std::vector<std::string> missing_for_v3(std::string_view cpuinfo);
/// Whether the qemu that prints this for --version emulates x86-64-v3.
[[nodiscard]] bool emulates_v3(std::string_view version);
/// Why EL10's programs cannot run in this x86_64 host's appliance, if they cannot.
[[nodiscard]] std::optional<Problem> obstacle_to_v3(bool kvm);

}  // namespace imagebake
