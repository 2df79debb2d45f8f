#pragma once

#include "packages/solv/policy.h"

namespace imagebake {

/// Which packages are kernels, and which belong to one.
class KernelPackages {
public:
    explicit KernelPackages(const PackagePool& pool);

    /// The packages that can boot, installed or not.
    [[nodiscard]] const std::map<Id, KernelRelease>& kernels() const { return kernels_; }
    /// Whether it is made for exactly this release: the kernel itself, its modules, headers or tools.
    [[nodiscard]] bool belongs_to(Id id, const KernelRelease& release) const;
    [[nodiscard]] bool belongs_to_installed(Id id) const;
    [[nodiscard]] Ids installed_for(const KernelRelease& release) const;
    /// What is to another release as this package is to its own.
    [[nodiscard]] Ids counterparts(Id id, const KernelRelease& own, const KernelRelease& other) const;
    /// Whether the other release needs no counterpart of it.
    [[nodiscard]] bool is_merged_in(Id id, const KernelRelease& other) const;
    /// The installed packages that stand for "the newest", such as linux-image-aws, and lead to this release now.
    [[nodiscard]] Ids followers(const KernelRelease& release) const;

    [[nodiscard]] KernelRelease latest(const KernelRelease& current, const Policy& policy) const;

private:
    const PackagePool& pool_;
    std::map<Id, KernelRelease> kernels_;
};

}  // namespace imagebake
