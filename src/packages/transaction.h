#pragma once

#include "packages/package.h"
#include "profile/profile.h"

namespace imagebake {

/// Something that the image lacks, or must lose.
struct PackageRequest {
    std::string name;
    std::string reason{};
    std::string provides{};   // how to recognise it, if not by name
    std::string companion{};  // installed with it where that is on offer and fits
    std::string version{};    // a glob
    bool is_for_kernel = false;
    bool is_from_makers = false;  // no distribution has it, but the site of Kubernetes or Docker

    [[nodiscard]] std::string str() const { return with_version(name, version); }
};

/// Which kernels come and go.
struct KernelChange {
    std::optional<KernelRelease> current{};  // the default one, whose packages the wanted one gets too
    std::optional<KernelRelease> wanted{};   // it may be there already
    std::vector<KernelRelease> removed{};
};

/// What a goal asks of an image's packages.
struct PackageNeeds {
    std::vector<PackageRequest> install{};
    std::vector<PackageRequest> remove{};
    std::vector<PackageSpec> met{};  // and they must stay so
    Strings unhold{};                // before anything else is done
    Strings hold{};                  // after it
    Upgrade upgrade = Upgrade::none;
    KernelChange kernels{};
    Strings refresh{};  // of `met`: they go to their newest version along with Kubernetes

    /// Whether something is known to be amiss, without asking what is on offer.
    [[nodiscard]] bool are_unmet() const {
        return !install.empty() || !remove.empty() || !unhold.empty() || !hold.empty() || !kernels.removed.empty();
    }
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
    std::uint64_t replaced_size = 0;
    bool is_downgrade = false;
    bool coexists = false;       // with other versions of itself, as kernel modules do
    bool needs_earlier = false;  // it pre-depends on another package of the transaction
    bool rebuilds_initramfs = false;
    bool is_dependency = false;  // it comes only for the sake of another
    Strings advisories{};        // for apt, the security suite that has it
    std::string request{};       // the name of the request that it meets; empty for a dependency
    std::string reason{};
    std::string source{};  // for people and lock files: a URL without credentials, or a file's name
    fs::path file{};       // once it has been fetched
};

struct Removal {
    enum class Kind {
        asked,     // its configuration goes too
        implied,   // it conflicts with a new package, or needs one that goes
        obsolete,  // it goes as its successor is installed
    };
    Package package;
    Kind kind = Kind::asked;
    std::uint64_t installed_size = 0;
    std::string reason{};
};

/// The reason for most of what `upgrade: security` does not take.
inline constexpr const char* routine_update = "it is no fix of security; --upgrade all takes it";

/// A newer version that is on offer, and is not taken.
struct KeptBack {
    Package package;
    std::string on_offer;
    std::string reason;
    Strings advisories{};  // of security
};

/// All that the guest's rpm or dpkg is to do.
struct Transaction {
    Strings unhold{};
    std::vector<Removal> removals{};
    std::vector<Install> installs{};  // in order
    Strings hold{};

    std::optional<KernelRelease> new_kernel{};
    std::vector<KernelRelease> removed_kernels{};
    std::vector<KeptBack> kept_back{};

    [[nodiscard]] bool empty() const { return unhold.empty() && removals.empty() && installs.empty() && hold.empty(); }
    [[nodiscard]] bool changes_kernels() const { return new_kernel || !removed_kernels.empty(); }
};

}  // namespace imagebake
