#include "packages/solv/policy.h"

namespace imagebake {
namespace {

// apt's own priorities.
constexpr int installed_priority = 100;
constexpr int usual_priority = 500;

int default_priority(const Settings& release) {
    const auto is_yes = [&](const char* field) { return lower(value_of(release, field)) == "yes"; };
    if (!is_yes("notautomatic")) return usual_priority;
    return is_yes("butautomaticupgrades") ? installed_priority : 1;
}

}  // namespace

bool is_security_suite(const Settings& release) {
    return value_of(release, "suite").ends_with("-security") || value_of(release, "codename").ends_with("-security");
}

Policy::Policy(const PackagePool& pool, const Strings& lifted)
    : pool_(pool), held_(pool.held_by_dpkg.begin(), pool.held_by_dpkg.end()) {
    for (const auto& line : pool.restraints.version_locks) {
        const bool excludes = line.starts_with('!');
        (excludes ? excluded_ : locked_).push_back(line.substr(excludes ? 1 : 0));
    }
    if (!locked_.empty()) {
        auto all = pool.installed();
        append(all, pool.on_offer());
        for (const Id id : all) {
            if (fits_dnf_glob(locked_, pool.package_of(id))) held_.insert(pool.name_of(id));
        }
    }
    for (const auto& name : lifted) held_.erase(name);
}

bool Policy::forbids(Id id) const {
    if (pool_.excluded.contains(id)) return true;
    if (held_.contains(pool_.name_of(id)) && !fits_dnf_glob(locked_, pool_.package_of(id))) return true;
    return (!excluded_.empty() && fits_dnf_glob(excluded_, pool_.package_of(id))) || priority(id) < 0;
}

int Policy::priority(Id id) const {
    if (pool_.format == PackageFormat::rpm) return usual_priority;
    const auto& pins = pool_.restraints.pins;
    const auto pinned = [&](const Settings& release) {
        return pins.empty() || !heeds_pins_ ? std::nullopt : pinned_priority(pins, pool_.package_of(id), release);
    };
    if (!pool_.is_installed(id)) {
        const auto& release = pool_.sources.at(pool_.solvable(id)->repo).release;
        return pinned(release).value_or(default_priority(release));
    }
    // An installed version counts as much as any source that still has it.
    int highest = pinned({}).value_or(installed_priority);
    for (const Id other : pool_.named(pool_.name_of(id))) {
        if (!pool_.is_installed(other) && pool_.package_of(other) == pool_.package_of(id))
            highest = std::max(highest, priority(other));
    }
    return highest;
}

Id Policy::upgrade_for(Id installed, Upgrade upgrade, const std::function<bool(Id)>& allows) const {
    const auto is_noarch = [&](Id id) {
        return pool_.solvable(id)->arch == ARCH_NOARCH || pool_.solvable(id)->arch == ARCH_ALL;
    };
    Id best = installed;
    for (const Id id : pool_.named(pool_.name_of(installed))) {
        const bool same_arch = pool_.solvable(id)->arch == pool_.solvable(installed)->arch;
        if (pool_.is_installed(id) || !pool_.is_older(installed, id) || !allows(id)) continue;
        if (!same_arch && !is_noarch(id) && !is_noarch(installed)) continue;
        if (upgrade == Upgrade::security && advisories(id, upgrade).empty()) continue;
        if (priority(id) > priority(best) || (priority(id) == priority(best) && pool_.is_older(best, id))) best = id;
    }
    return best == installed ? 0 : best;
}

Id Policy::unhindered_upgrade(Id installed, Upgrade upgrade) const {
    auto unpinned = *this;
    unpinned.heeds_pins_ = false;
    return unpinned.upgrade_for(installed, upgrade, [](Id) { return true; });
}

bool Policy::is_classified(Id id) const {
    const auto& own = pool_.sources.at(pool_.solvable(id)->repo);
    if (pool_.advising_origins.contains(own.origin)) return true;
    return !own.release.empty() && std::any_of(pool_.sources.begin(), pool_.sources.end(), [&](const auto& source) {
        const auto& release = source.second.release;
        return is_security_suite(release) && value_of(release, "origin") == value_of(own.release, "origin");
    });
}

Strings Policy::advisories(Id id, Upgrade kind) const {
    const auto package = pool_.package_of(id);
    std::optional<std::string> present;
    std::set<std::string> found;
    for (const Id other : pool_.named(package.name)) {
        const auto version = pool_.package_of(other).version;
        if (pool_.is_installed(other)) {
            if (!present || pool_.compare(*present, version) < 0) present = version;
        } else if (const auto& release = pool_.sources.at(pool_.solvable(other)->repo).release;
                   version == package.version && is_security_suite(release)) {
            const auto codename = value_of(release, "codename");
            found.insert(codename.ends_with("-security") ? codename : value_of(release, "suite"));
        }
    }
    const auto [first, last] = pool_.fixes.equal_range(package.name);
    for (auto entry = first; present && entry != last; ++entry) {
        const auto& fix = entry->second;
        if (fix.arch != package.arch || (kind == Upgrade::security && !fix.is_security)) continue;
        if (pool_.compare(*present, fix.version) < 0 && pool_.compare(fix.version, package.version) <= 0)
            found.insert(fix.advisory);
    }
    return {found.begin(), found.end()};
}

}  // namespace imagebake
