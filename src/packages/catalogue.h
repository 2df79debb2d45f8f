#pragma once

#include <map>
#include <memory>
#include <set>

#include "packages/deb/apt_pins.h"
#include "packages/transaction.h"

namespace imagebake {

/// What the image's owner has told its package manager, outside the database.
struct Restraints {
    Strings version_locks{};  // the lines of dnf's versionlock list
    Strings essential{};      // names that may not be removed
    std::vector<AptPin> pins{};
};

/// A host copy of the image's rpmdb.sqlite or dpkg status file.
struct PackageDatabase {
    PackageFormat format = PackageFormat::rpm;
    Arch arch = Arch::x86_64;
    fs::path file{};
    Restraints restraints{};
};

struct Solution {
    Transaction transaction{};
    Strings problems{};
    Strings holds_in_the_way{};             // it would be solved without the image's holds on these
    bool wants_kernel = false;              // only a new kernel would solve the problems
    bool has_substitutes = false;           // a wanted name is met by a package that merely provides it
    std::vector<PackageRequest> lacking{};  // of what is asked for, and of what that needs: no source has it
};

/// Which packages of a source count, and how much.
struct SourceRules {
    int priority = 0;  // the highest wins
    Strings exclude{};
    Strings include{};
    Settings release{};  // for apt: the fields of the Release file, and the server as "host"
};

enum class Match {
    none,
    provided,  // a package of another name provides it
    named,
};

class PackagePool;

/// What is installed and what can be had. With solv/, this is the libsolv adapter.
class Catalogue {
public:
    explicit Catalogue(const PackageDatabase& database);
    Catalogue(const Catalogue&) = delete;
    Catalogue& operator=(const Catalogue&) = delete;
    ~Catalogue();

    [[nodiscard]] std::vector<Package> installed() const;
    /// How the installed packages answer a name, which may have a version or an architecture, or be "name = version".
    /// `version` is a glob that the package's version must fit as well.
    [[nodiscard]] Match find_installed(const std::string& spec, const std::string& version = {}) const;
    /// The names of the installed packages that the image's own dnf or apt would leave as they are.
    [[nodiscard]] std::set<std::string> held() const;
    /// What each installed package was built from.
    [[nodiscard]] std::map<Package, SourcePackage> sources() const;
    /// The architecture as the image's own packages spell it. AlmaLinux has x86_64_v2 beside x86_64.
    [[nodiscard]] const std::string& native_arch() const { return native_arch_; }
    /// Armoured keys from the rpm database.
    [[nodiscard]] const Strings& keys() const { return keys_; }

    /// Adds one .rpm or .deb file.
    void add_package(std::size_t origin, const fs::path& file, const SourceRules& rules);
    /// Adds an uncompressed primary.xml or Packages file.
    void add_index(std::size_t origin, const fs::path& file, const SourceRules& rules);
    /// Adds an uncompressed updateinfo.xml.
    void add_advisories(std::size_t origin, const fs::path& file);
    /// Whether a source of the system's own packages tells fixes of security from other updates.
    [[nodiscard]] bool knows_of_security() const;

    /// The installed packages of which no source has any version, apart from those of a kernel.
    [[nodiscard]] std::vector<Package> unoffered() const;

    /// The kernel that the image's own dnf or apt would go to from this one. It may be that same one.
    [[nodiscard]] KernelRelease latest_kernel(const KernelRelease& current, const Strings& lifted_holds);
    /// Adds no weak dependency, and no kernel or upgrade beyond those that are asked for or that it must.
    [[nodiscard]] Solution solve(const PackageNeeds& needs);

private:
    void read_rpm_packages(const fs::path& database);
    void read_deb_packages(const fs::path& status);

    std::unique_ptr<PackagePool> pool_;
    std::string native_arch_;
    Strings keys_;
    std::map<Package, SourcePackage> sources_of_debs_;
};

/// Where repomd.xml says that a list is.
struct IndexFile {
    std::string location;
    Checksum checksum;
};
/// `type` is "primary" for the packages, and "updateinfo" for the advisories.
[[nodiscard]] std::optional<IndexFile> find_index(const fs::path& repomd, const std::string& type);

}  // namespace imagebake
