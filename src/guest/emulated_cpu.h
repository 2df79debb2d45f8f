#pragma once

namespace imagebake {

/// qemu's model of an emulated x86 CPU. Some "fast" instructions are slow there: ERMS copies a byte at a time, and
/// PCLMULQDQ multiplies a bit at a time. Linux needs FSRM to go with ERMS. All of x86-64-v3 stays.
inline constexpr const char* emulated_x86_cpu = "max,la57=off,erms=off,fsrm=off,smap=off,pclmulqdq=off,vpclmulqdq=off";

}  // namespace imagebake
