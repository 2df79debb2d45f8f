#pragma once

#include <optional>

#include "core/arch.h"
#include "core/host_file.h"
#include "core/text.h"

namespace imagebake {

enum class PackageFormat { rpm, deb };

struct Package {
    std::string name;
    std::string version;  // with its epoch and release
    std::string arch;

    [[nodiscard]] std::string str() const { return name + "-" + version + "." + arch; }
    auto operator<=>(const Package&) const = default;
};

/// What a package was built from. Advisories name this.
struct SourcePackage {
    std::string name;
    std::string version;
};

enum class Signature { good, missing, unknown_key, lapsed_key, bad };
struct SignatureVerdict {
    Signature signature;
    std::string detail;  // the verifying library's own words
};

struct Checksum {
    std::string algorithm;
    std::string hex;
};

/// One package in two states of an image. It is missing from at most one of them.
struct PackageChange {
    std::string name;
    std::string arch;
    std::string before{};  // versions; several, if they stand side by side
    std::string after{};
};
[[nodiscard]] std::vector<PackageChange> compare_packages(const std::vector<Package>& before,
                                                          const std::vector<Package>& after);

}  // namespace imagebake
