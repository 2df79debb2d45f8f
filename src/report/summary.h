#pragma once

#include "pipeline/result.h"

namespace imagebake {

/// What a bake did, in short: first what the user asked for, then what every node gets.
[[nodiscard]] std::string bake_text(const Result& result);

}  // namespace imagebake
