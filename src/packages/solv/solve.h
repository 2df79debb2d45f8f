#pragma once

#include "packages/solv/pool.h"

namespace imagebake {

/// Removes nothing unasked if it can do without. If it fails, it finds out what stands in the way.
[[nodiscard]] Solution solve_needs(const PackagePool& pool, const PackageNeeds& needs);

}  // namespace imagebake
