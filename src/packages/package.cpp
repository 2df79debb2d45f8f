#include "packages/package.h"

#include <map>

namespace imagebake {

std::vector<PackageChange> compare_packages(const std::vector<Package>& before, const std::vector<Package>& after) {
    std::map<std::string, PackageChange> all;
    const auto note = [&](const std::vector<Package>& packages, std::string PackageChange::*side) {
        for (const auto& [name, version, arch] : packages) {
            auto& change = all.try_emplace(join({name, arch}, " "), PackageChange{name, arch}).first->second;
            change.*side += ((change.*side).empty() ? "" : ", ") + version;
        }
    };
    note(before, &PackageChange::before);
    note(after, &PackageChange::after);
    std::vector<PackageChange> changes;
    for (const auto& [key, change] : all) {
        if (change.before != change.after) changes.push_back(change);
    }
    return changes;
}

}  // namespace imagebake
