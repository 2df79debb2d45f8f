#pragma once

#include "system/sysctls.h"

namespace imagebake {

/// What tmpfiles, ufw, networkd and tuned will write to /proc/sys after systemd-sysctl has run, in that order.
[[nodiscard]] SysctlLines sysctls_of_services(const GuestReader& guest);

}  // namespace imagebake
