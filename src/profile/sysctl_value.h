#pragma once

#include "profile/profile.h"

namespace imagebake {

/// How to mend a value that the kernel cannot read, or reads as another; nothing if it is well formed. The value's
/// words are separated by single spaces. Whether a number is in the setting's range is not known here.
[[nodiscard]] std::optional<std::string> advice_on_sysctl_value(const SysctlKey& key, const std::string& value);

}  // namespace imagebake
