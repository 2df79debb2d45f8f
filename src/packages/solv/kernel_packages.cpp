#include "packages/solv/kernel_packages.h"

namespace imagebake {
namespace {

/// The release in "linux-image-6.8.0-31-generic", or empty.
std::string release_in_name(std::string_view name) {
    for (const std::string_view prefix : {"linux-image-unsigned-", "linux-image-"}) {
        if (!name.starts_with(prefix)) continue;
        name.remove_prefix(prefix.size());
        const bool is_kernel = !name.empty() && std::isdigit(static_cast<unsigned char>(name[0])) != 0;
        return is_kernel && !has(name, "-dbg") ? std::string(name) : "";
    }
    return {};
}

/// "6.8" of 6.8.0-31-generic.
std::string series_of(const KernelRelease& release) {
    auto parts = words(release.str(), ".-");
    parts.resize(2);
    return join(parts, ".");
}

}  // namespace

KernelPackages::KernelPackages(const PackagePool& pool) : pool_(pool) {
    if (pool.format == PackageFormat::deb) {
        auto all = pool.installed();
        append(all, pool.on_offer());
        for (const Id id : all) {
            if (auto release = release_in_name(pool.name_of(id)); !release.empty()) kernels_.emplace(id, release);
        }
        return;
    }
    const std::string mark = "kernel-uname-r = ";
    for (const Id id : pool.select("kernel-uname-r").ids) {
        for (const Id relation : pool.relations(id, SOLVABLE_PROVIDES)) {
            const std::string text = pool_dep2str(pool.get(), relation);
            if (text.starts_with(mark)) kernels_.emplace(id, text.substr(mark.size()));
        }
    }
}

bool KernelPackages::belongs_to(Id id, const KernelRelease& release) const {
    if (pool_.format == PackageFormat::deb) return pool_.name_of(id).ends_with("-" + release.str());
    auto all = pool_.relations(id, SOLVABLE_PROVIDES);
    append(all, pool_.relations(id, SOLVABLE_REQUIRES));
    const auto mark = "-uname-r = " + release.str();
    return std::any_of(all.begin(), all.end(), [&](Id relation) {
        return std::string_view(pool_dep2str(pool_.get(), relation)).ends_with(mark);
    });
}

bool KernelPackages::belongs_to_installed(Id id) const {
    return std::any_of(kernels_.begin(), kernels_.end(), [&](const auto& kernel) {
        return pool_.is_installed(kernel.first) && belongs_to(id, kernel.second);
    });
}

Ids KernelPackages::installed_for(const KernelRelease& release) const {
    auto ids = pool_.installed();
    std::erase_if(ids, [&](Id id) { return !belongs_to(id, release); });
    return ids;
}

Ids KernelPackages::counterparts(Id id, const KernelRelease& own, const KernelRelease& other) const {
    auto ids = pool_.named(replace_all(pool_.name_of(id), own.str(), other.str()));
    std::erase_if(ids, [&](Id candidate) { return !belongs_to(candidate, other); });
    return ids;
}

bool KernelPackages::is_merged_in(Id id, const KernelRelease& other) const {
    return other.lacks_package(pool_.name_of(id));
}

Ids KernelPackages::followers(const KernelRelease& release) const {
    const auto parts = installed_for(release);
    auto ids = pool_.installed();
    std::erase_if(ids, [&](Id id) {
        const auto name = pool_.name_of(id);
        if ((!name.starts_with("linux-") && !name.starts_with("kernel")) || belongs_to_installed(id)) return true;
        return std::none_of(parts.begin(), parts.end(),
                            [&](Id part) { return pool_.names(id, SOLVABLE_REQUIRES, part); });
    });
    return ids;
}

KernelRelease KernelPackages::latest(const KernelRelease& current, const Policy& policy) const {
    const bool is_deb = pool_.format == PackageFormat::deb;
    const auto allows = [&](Id id) { return !policy.forbids(id); };
    const auto leaders = is_deb ? followers(current) : Ids();
    const auto is_within_reach = [&](Id id, const KernelRelease& release) {
        if (pool_.is_installed(id)) return true;
        if (!allows(id)) return false;
        // One archive has several series under one flavour, and apt goes where the packages that follow it lead.
        if (leaders.empty()) return !is_deb || series_of(release) == series_of(current);
        return std::any_of(leaders.begin(), leaders.end(), [&](Id leader) {
            const Id next = policy.upgrade_for(leader, Upgrade::all, allows);
            return next != 0 && pool_.names(next, SOLVABLE_REQUIRES, id);
        });
    };
    auto newest = current;
    for (const auto& [id, release] : kernels_) {
        if (release.flavour() != current.flavour() || pool_.compare(newest.str(), release.str()) >= 0) continue;
        if (is_within_reach(id, release)) newest = release;
    }
    return newest;
}

}  // namespace imagebake
