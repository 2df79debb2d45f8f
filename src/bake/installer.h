#pragma once

#include "guest/guest.h"
#include "packages/package_manager.h"

namespace imagebake {

/// Has the guest's own rpm or dpkg install fetched packages. No daemon starts, edited configuration files stay, and
/// the machine's identity is put back if a script touches it.
void install_packages(Guest& guest, const PackageManager& manager, const Transaction& transaction,
                      std::chrono::seconds limit);

}  // namespace imagebake
