#pragma once

#include "core/arch.h"
#include "core/error.h"
#include "core/host_file.h"

namespace imagebake {

/// A static qemu-user that runs programs of this architecture.
[[nodiscard]] std::optional<fs::path> find_emulator(Arch arch);

/// EL10's own kernel, which can mount any XFS that EL10's mkfs makes.
inline constexpr const char* kernel_for_el10 = "6.12";
/// The kernel that it takes to mount an XFS, from an older kernel's refusal. Nothing if its features are not known.
[[nodiscard]] std::optional<std::string> kernel_for_xfs(std::string_view refusal);
/// How to give the appliance a newer kernel.
inline constexpr const char* newer_kernel_remedy =
    "it need not be booted: on Debian 12, 'sudo apt-get install -t bookworm-backports linux-image-cloud-$(dpkg "
    "--print-architecture)'; on Ubuntu 24.04, 'sudo apt-get install linux-image-virtual-hwe-24.04'";

/// The features of x86-64-v3, which EL10's programs need, that a CPU with this /proc/cpuinfo lacks.
[[nodiscard]] std::vector<std::string> missing_for_v3(std::string_view cpuinfo);
/// Whether the qemu that prints this for --version emulates x86-64-v3.
[[nodiscard]] bool emulates_v3(std::string_view version);
/// Why EL10's programs cannot run in this x86_64 host's appliance, if they cannot.
[[nodiscard]] std::optional<Problem> obstacle_to_v3(bool kvm);

}  // namespace imagebake
