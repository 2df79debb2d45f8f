#pragma once

#include "core/settings.h"

namespace imagebake {

/// The variables as grub.cfg leaves them when it shows its menu. `variables` are grubenv's.
/// It follows `set` and `if`. A condition that asks about anything but variables is taken to hold.
[[nodiscard]] Settings run_grub_script(const std::vector<ConfigLine>& script, Settings variables);

/// Fills in $name and ${name}. A variable that is not set is empty.
[[nodiscard]] std::string expand_grub_variables(std::string_view text, const Settings& variables);

}  // namespace imagebake
