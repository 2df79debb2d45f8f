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

/// Something that the image lacks.
struct PackageRequest {
    std::string name;
    std::string reason{};
    std::string provides{};   // how to recognise it, if not by name
    std::string companion{};  // installed with it where that is on offer and fits
};

enum class Signature { good, missing, unknown_key, bad };
struct SignatureVerdict {
    Signature signature;
    std::string detail;  // the verifying library's own words
};

struct Checksum {
    std::string algorithm;
    std::string hex;
};

/// A package to install, and where it can be had.
struct Install {
    Package package;
    std::size_t origin = 0;  // the number under which its source was added to the catalogue
    std::string location{};
    Checksum checksum{};
    std::uint64_t download_size = 0;
    std::uint64_t installed_size = 0;
    std::optional<Package> replaces{};
    bool coexists = false;       // with other versions of itself, as kernel modules do
    bool needs_earlier = false;  // it pre-depends on another package of the transaction
    bool rebuilds_initramfs = false;
    std::string request{};  // the name of the request that it meets; empty for a dependency
    std::string reason{};
    std::string source{};  // for people and lock files: a URL without credentials, or a file's name
    fs::path file{};       // once it has been fetched
};

/// What to install, in order.
using Transaction = std::vector<Install>;

}  // namespace imagebake
