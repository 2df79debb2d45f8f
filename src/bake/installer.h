#pragma once

#include "guest/guest.h"
#include "packages/package.h"

namespace imagebake {

/// Has the guest's own rpm or dpkg install fetched packages. No daemon starts, edited configuration files stay, and
/// the machine's identity is put back if a script touches it.
void install_packages(Guest& guest, PackageFormat format, const Transaction& transaction, std::chrono::seconds limit);

/// The shell script that does it. Package N of the transaction is the input N.rpm or N.deb.
[[nodiscard]] std::string install_script(PackageFormat format, const Transaction& transaction);

}  // namespace imagebake
