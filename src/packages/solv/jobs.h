#pragma once

#include "packages/solv/kernel_packages.h"

namespace imagebake {

/// What an attempt may do beyond what was asked for.
struct Leeway {
    bool removals = false;
    bool kernels = false;
    std::optional<std::vector<Removal>> only{};  // if not all removals are allowed
};

/// A profile's needs as libsolv's jobs, with the reason for each.
class Jobs {
public:
    Jobs(const PackagePool& pool, const PackageNeeds& needs, const Leeway& leeway);

    [[nodiscard]] bool is_essential(Id id) const;

    const Policy policy;
    const KernelPackages kernels;
    IdQueue queue;
    std::set<Id> coexisting;
    std::set<Id> barred;  // by the profile
    std::map<Id, std::string> reasons;
    std::map<Id, std::string> requested;  // under which name
    Strings problems;
    bool has_substitutes = false;

private:
    void add(Id how, Id id) { queue_push2(queue.get(), how | SOLVER_SOLVABLE, id); }
    void install_one_of(const Ids& candidates, const std::string& reason, Id flags);
    [[nodiscard]] Ids preferring_builds(Ids ids, const Ids& others) const;
    [[nodiscard]] Ids preferring_pins(Ids ids) const;
    /// Whether it is to be held at the version that it has.
    [[nodiscard]] bool is_frozen(const std::string& name) const;
    [[nodiscard]] bool allows(Id id) const { return !barred.contains(id) && !policy.forbids(id); }

    void keep(const PackageSpec& spec);
    void install(const PackageRequest& request);
    void remove(const PackageRequest& request);
    void change_kernels();
    void upgrade();
    void restrain(const Leeway& leeway);
    void allow_removals(const Leeway& leeway);

    const PackagePool& pool_;
    const PackageNeeds& needs_;
    std::set<Id> kept_;
    std::set<Id> unwanted_;
};

}  // namespace imagebake
