#pragma once

#include "packages/solv/pool.h"

namespace imagebake {

/// The requests that no source can meet, and for the others, the dependencies that none can.
[[nodiscard]] std::vector<PackageRequest> find_lacking(const PackagePool& pool,
                                                       const std::vector<PackageRequest>& requests);

}  // namespace imagebake
