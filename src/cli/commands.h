#pragma once

#include "cli/options.h"

namespace imagebake {

/// Runs the command and prints its result. Throws if it fails.
[[nodiscard]] ExitStatus run_command(const CommandLine& line);

}  // namespace imagebake
