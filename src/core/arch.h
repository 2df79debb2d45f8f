#pragma once

#include <string>

namespace imagebake {

enum class Arch { x86_64, aarch64 };

#if defined(__aarch64__)
inline constexpr Arch host_arch = Arch::aarch64;
#elif defined(__x86_64__)
inline constexpr Arch host_arch = Arch::x86_64;
#else
#error "imagebake runs on x86_64 and aarch64"
#endif

/// As the kernel, qemu and rpm spell it.
inline std::string name_of(Arch arch) { return arch == Arch::x86_64 ? "x86_64" : "aarch64"; }
inline std::string debian_name_of(Arch arch) { return arch == Arch::x86_64 ? "amd64" : "arm64"; }

inline constexpr Arch foreign_arch = host_arch == Arch::x86_64 ? Arch::aarch64 : Arch::x86_64;

}  // namespace imagebake
