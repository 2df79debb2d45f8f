#pragma once

#include "packages/fetcher.h"
#include "packages/repository.h"

namespace imagebake {

/// The lists of packages of one repository, verified as far as it is signed.
struct Indexes {
    std::vector<Address> mirrors;  // the one that answered comes first
    std::vector<fs::path> lists;   // still compressed
    bool last_resort = false;      // apt's NotAutomatic, as on backports
};

/// Follows repomd.xml or InRelease on the first mirror that serves it properly. Throws with the reasons if none does.
[[nodiscard]] Indexes fetch_indexes(const Repository& repository, const PackageDatabase& image,
                                    const std::string& codename, bool allow_unsigned, Fetcher& fetcher,
                                    const Scratch& scratch);

}  // namespace imagebake
