#pragma once

#include "host/scratch.h"
#include "plan/edit.h"

namespace imagebake {

/// Empty where there is nothing to show, or the text may be a secret.
[[nodiscard]] std::string unified_diff(const Edit& edit, const Scratch& scratch);

}  // namespace imagebake
