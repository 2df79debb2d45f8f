#pragma once

#include "host/run.h"
#include "plan/boot_change.h"

namespace imagebake {

/// Has the guest's own rpm or dpkg carry out a transaction whose packages are fetched. No daemon starts, edited
/// configuration files stay, and the machine's identity is put back if a script touches it. What the scripts want built
/// in /boot is added to `boot`.
void run_transaction(Guest& guest, const Survey& survey, const Transaction& transaction, BootChange& boot,
                     std::chrono::seconds limit, Run& run);

}  // namespace imagebake
