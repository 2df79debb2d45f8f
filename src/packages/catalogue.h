#pragma once

#include <map>
#include <memory>
#include <set>

#include "packages/package.h"

struct s_Pool;
struct s_Repo;

namespace imagebake {

/// A host copy of the image's rpmdb.sqlite or dpkg status file.
struct PackageDatabase {
    PackageFormat format = PackageFormat::rpm;
    Arch arch = Arch::x86_64;
    fs::path file{};
};

struct Solution {
    Transaction install{};
    Strings problems{};
    bool wants_kernel = false;     // only a new kernel would solve the problems
    bool has_substitutes = false;  // a wanted name is met by a package that merely provides it
};

/// Which packages of a source count, and how much.
struct SourceRules {
    int priority = 0;  // the highest wins
    Strings exclude{};
    Strings include{};
};

enum class Match {
    none,
    provided,  // a package of another name provides it
    named,
};

/// What is installed and what can be had. This is the libsolv adapter.
class Catalogue {
public:
    explicit Catalogue(const PackageDatabase& database);

    [[nodiscard]] std::vector<Package> installed() const;
    /// How the installed packages answer a name, which may have a version or an architecture, or be "name = version".
    [[nodiscard]] Match find_installed(const std::string& spec) const;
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

    /// Adds no kernel and no weak dependency, and upgrades only what it must.
    [[nodiscard]] Solution solve(const std::vector<PackageRequest>& requests);

private:
    class Goal;
    struct Source {
        s_Repo* repo;
        std::size_t origin;
    };

    void read_rpm_packages(const fs::path& database);
    void read_deb_packages(const fs::path& status);
    s_Repo* new_source(std::size_t origin, const SourceRules& rules);

    PackageFormat format_;
    std::string native_arch_;
    std::unique_ptr<s_Pool, void (*)(s_Pool*)> pool_;
    std::vector<Source> sources_;
    Strings keys_;
    Strings held_;
    std::map<Package, SourcePackage> sources_of_debs_;
};

/// Where repomd.xml says that the list of packages is.
struct IndexFile {
    std::string location;
    Checksum checksum;
};
[[nodiscard]] std::optional<IndexFile> find_primary(const fs::path& repomd);

}  // namespace imagebake
