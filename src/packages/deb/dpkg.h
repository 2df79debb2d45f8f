#pragma once

#include "packages/package_manager.h"

namespace imagebake {

[[nodiscard]] const PackageManager& dpkg_manager();

}  // namespace imagebake
