#pragma once

#include "packages/package_manager.h"

namespace imagebake {

[[nodiscard]] const PackageManager& rpm_manager();

}  // namespace imagebake
