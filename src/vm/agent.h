#pragma once

#include "core/arch.h"
#include "guest/accelerator.h"
#include "host/run.h"

namespace imagebake {

/// Writes the agent and the unit that starts it into a throwaway overlay. The disk behind that is only read.
void attach_agent(const fs::path& overlay, Arch arch, Accelerator accelerator, Run& run);

}  // namespace imagebake
