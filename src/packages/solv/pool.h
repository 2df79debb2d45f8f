#pragma once

// For the libsolv adapter only.

#include "packages/catalogue.h"

// libsolv has a member of this name, which C++20 has made a keyword.
#pragma GCC diagnostic push
#if defined(__clang__)
#pragma clang diagnostic ignored "-Wkeyword-macro"
#endif
#define requires requirements
extern "C" {
#include <solv/chksum.h>
#include <solv/evr.h>
#include <solv/pool.h>
#include <solv/poolarch.h>
#include <solv/repo.h>
#include <solv/repo_deb.h>
#include <solv/repo_repomdxml.h>
#include <solv/repo_rpmdb.h>
#include <solv/repo_rpmmd.h>
#include <solv/repo_updateinfoxml.h>
#include <solv/selection.h>
#include <solv/solver.h>
}
#undef requires
#pragma GCC diagnostic pop

namespace imagebake {

using Ids = std::vector<Id>;

class IdQueue {
public:
    IdQueue() { queue_init(&queue_); }
    IdQueue(const IdQueue&) = delete;
    IdQueue& operator=(const IdQueue&) = delete;
    ~IdQueue() { queue_free(&queue_); }

    Queue* get() { return &queue_; }
    [[nodiscard]] Ids ids() const { return {queue_.elements, queue_.elements + queue_.count}; }

private:
    Queue queue_{};
};

using Stream = std::unique_ptr<FILE, int (*)(FILE*)>;
[[nodiscard]] Stream open_stream(const fs::path& file);

/// One package of one advisory in updateinfo.xml.
struct Fix {
    std::string advisory;
    std::string version;
    std::string arch;
    bool is_security = false;
};

/// libsolv's pool, and what is known of its packages beyond that.
class PackagePool {
public:
    struct Source {
        std::size_t origin;
        Settings release;
    };
    struct Selection {
        Ids ids;
        Match match;
    };

    PackagePool(PackageFormat kind, Restraints of_image);
    [[nodiscard]] Pool* get() const { return pool_.get(); }
    /// To be called after packages were added, and before any question about what provides what.
    void index() const;

    [[nodiscard]] Ids members(const Repo* repo) const;
    [[nodiscard]] Ids installed() const { return members(get()->installed); }
    [[nodiscard]] Ids on_offer() const;
    /// Packages of that name, or else those that provide it. `version` is a glob.
    [[nodiscard]] Selection select(const std::string& spec, const std::string& version = {}, int flags = 0) const;
    /// All versions of a package, installed or not.
    [[nodiscard]] Ids named(const std::string& name) const;
    [[nodiscard]] Ids relations(Id id, Id kind, Id marker = 0) const;
    [[nodiscard]] Ids providers(Id relation) const;
    /// Whether the first names something that the second provides, under SOLVABLE_REQUIRES or SOLVABLE_CONFLICTS.
    [[nodiscard]] bool names(Id id, Id kind, Id other) const;

    [[nodiscard]] Solvable* solvable(Id id) const { return pool_id2solvable(get(), id); }
    [[nodiscard]] std::string name_of(Id id) const { return pool_id2str(get(), solvable(id)->name); }
    [[nodiscard]] Package package_of(Id id) const;
    [[nodiscard]] bool is_installed(Id id) const { return solvable(id)->repo == get()->installed; }
    [[nodiscard]] std::uint64_t size_of(Id id) const {
        return solvable_lookup_num(solvable(id), SOLVABLE_INSTALLSIZE, 0);
    }
    /// Below zero if the first version is the older one.
    [[nodiscard]] int compare(const std::string& one, const std::string& other) const;
    [[nodiscard]] bool is_older(Id id, Id other) const;

    const PackageFormat format;
    Restraints restraints;
    Strings held_by_dpkg;
    std::map<const Repo*, Source> sources;
    std::set<Id> excluded;  // by their source's own settings
    std::set<std::size_t> advising_origins;
    std::multimap<std::string, Fix> fixes;  // by the package's name

private:
    std::unique_ptr<Pool, void (*)(Pool*)> pool_;
};

/// Whether one of dnf's globs fits. They may cover a version too, which libsolv's selections do not allow.
[[nodiscard]] bool fits_dnf_glob(const Strings& globs, const Package& package);

}  // namespace imagebake
