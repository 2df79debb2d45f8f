#pragma once

#include "cli/options.h"
#include "cli/result_files.h"
#include "host/run.h"

namespace imagebake {

/// Runs the command and prints its result. Throws if it fails.
[[nodiscard]] ExitStatus run_command(const CommandLine& line, Evidence& evidence, Run& run);

}  // namespace imagebake
