#pragma once

#include "core/arch.h"
#include "core/host_file.h"

namespace imagebake {

/// An environment variable, or empty.
[[nodiscard]] std::string environment(const char* name);

/// Holds the shipped profiles and the agents. It is found relative to the program, in a build tree as when
/// installed.
[[nodiscard]] fs::path data_directory();
[[nodiscard]] bool has_verifier(Arch arch);
/// Throws if it was not built.
[[nodiscard]] fs::path verifier_program(Arch arch);
/// The agent for a throwaway machine. Throws likewise.
[[nodiscard]] fs::path trial_program(Arch arch);

/// XDG_CACHE_HOME/imagebake/NAME, created if need be. Without a usable home it is under the temporary directory.
[[nodiscard]] fs::path cache_directory(std::string_view name);
/// TMPDIR, else /var/tmp: disks are too large for a /tmp in memory.
[[nodiscard]] fs::path temporary_directory();

}  // namespace imagebake
