#pragma once

#include "core/settings.h"

namespace imagebake {

/// Fills in $name, ${name}, ${name:-default} and ${name:+text} as dnf does. An unknown $name stays as it is.
[[nodiscard]] std::string expand_dnf_variables(std::string_view text, const Settings& variables);

}  // namespace imagebake
