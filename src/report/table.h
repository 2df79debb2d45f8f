#pragma once

#include "core/text.h"

namespace imagebake {

/// Rows as columns, each as wide as its widest cell.
[[nodiscard]] std::string table(const std::vector<Strings>& rows, std::string_view indent = "");

}  // namespace imagebake
