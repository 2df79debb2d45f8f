#pragma once

#include "core/text.h"

namespace imagebake {

/// For a finding: each on a line of its own, behind a bar.
[[nodiscard]] std::string quoted_lines(const Strings& all);

/// The last few different lines of a log that tell of an error, or else just the last few.
[[nodiscard]] Strings error_lines(const Strings& log);

}  // namespace imagebake
