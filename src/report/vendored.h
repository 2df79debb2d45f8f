#pragma once

#include "core/json.h"
#include "pipeline/vendor.h"

namespace imagebake {

[[nodiscard]] std::string vendored_text(const Vendored& vendored);
[[nodiscard]] Json vendored_document(const Vendored& vendored);

}  // namespace imagebake
