#pragma once

#include "cli/options.h"
#include "cli/result_files.h"

namespace imagebake {

/// Runs the command and prints its result. Throws if it fails.
[[nodiscard]] ExitStatus run_command(const CommandLine& line, Evidence& evidence);

}  // namespace imagebake
