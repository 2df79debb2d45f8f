#pragma once

#include "core/finding.h"
#include "guest/accelerator.h"
#include "host/run.h"

namespace imagebake {

/// Whether this host can bake, and how to mend it.
[[nodiscard]] Findings examine_host(Accelerator accelerator, Run& run);

}  // namespace imagebake
