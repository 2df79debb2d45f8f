#include "packages/solv/jobs.h"

#include <fmt/core.h>

namespace imagebake {
namespace {

/// Without these a node does not boot, also under Secure Boot, or cannot be patched.
const Strings never_removed{"systemd",       "systemd-sysv", "systemd-udev", "udev",           "kmod",
                            "bash",          "coreutils",    "glibc",        "libc6",          "rpm",
                            "dpkg",          "apt",          "dnf",          "dracut",         "shim-*",
                            "grub-*-signed", "grub2-efi-*",  "grub2-common", "initramfs-tools"};
/// Without these nobody reaches it, so they go only when they are named.
const Strings never_implied{"openssh-server", "sudo",       "cloud-init",           "google-guest-agent",
                            "NetworkManager", "netplan.io", "google-compute-engine"};

bool is_among(const Strings& globs, const std::string& name) {
    return std::any_of(globs.begin(), globs.end(), [&](const auto& glob) { return glob_matches(glob, name); });
}

}  // namespace

Jobs::Jobs(const PackagePool& pool, const PackageNeeds& needs, const Leeway& leeway)
    : policy(pool, needs.unhold), kernels(pool), pool_(pool), needs_(needs) {
    // kernel-devel calls itself an installonlypkg(kernel) too, but cannot boot.
    for (const auto* mark : {"installonlypkg(kernel)", "installonlypkg(kernel-module)", "kernel-uname-r"}) {
        for (const Id id : pool.select(mark).ids) coexisting.insert(id);
    }
    for (const Id id : coexisting) add(SOLVER_MULTIVERSION, id);
    for (const auto& spec : needs.met) keep(spec);
    for (const auto& request : needs.remove) remove(request);
    change_kernels();
    for (const auto& request : needs.install) install(request);
    upgrade();
    restrain(leeway);
    if (leeway.removals) allow_removals(leeway);
}

void Jobs::install_one_of(const Ids& candidates, const std::string& reason, Id flags) {
    IdQueue choice;
    for (const Id id : candidates) {
        queue_push(choice.get(), id);
        if (!reason.empty() && !pool_.is_installed(id)) reasons.emplace(id, reason);
    }
    queue_push2(queue.get(), SOLVER_INSTALL | SOLVER_SOLVABLE_ONE_OF | flags,
                pool_queuetowhatprovides(pool_.get(), choice.get()));
}

/// Only those of the same build as one of `others`, if there are any.
Ids Jobs::preferring_builds(Ids ids, const Ids& others) const {
    const auto versions = texts(others, [&](Id id) { return pool_.package_of(id).version; });
    const auto same_build = [&](Id id) { return contains(versions, pool_.package_of(id).version); };
    if (std::any_of(ids.begin(), ids.end(), same_build)) std::erase_if(ids, std::not_fn(same_build));
    return ids;
}

Ids Jobs::preferring_pins(Ids ids) const {
    if (pool_.restraints.pins.empty()) return ids;
    int highest = INT_MIN;
    for (const Id id : ids) highest = std::max(highest, policy.priority(id));
    std::erase_if(ids, [&](Id id) { return policy.priority(id) < highest; });
    return ids;
}

bool Jobs::is_essential(Id id) const {
    return is_among(never_removed, pool_.name_of(id)) || is_among(pool_.restraints.essential, pool_.name_of(id));
}

bool Jobs::is_frozen(const std::string& name) const {
    return contains(needs_.hold, name) && !contains(needs_.refresh, name);
}

void Jobs::keep(const PackageSpec& spec) {
    const auto fitting = spec.absent ? Ids() : pool_.select(spec.name, spec.version).ids;
    auto versions = pool_.named(spec.name);
    for (const Id id : fitting) {
        if (!pool_.is_installed(id)) continue;
        kept_.insert(id);
        if (!coexisting.contains(id)) append(versions, pool_.named(pool_.name_of(id)));
    }
    for (const Id id : versions) {
        if (!pool_.is_installed(id) && (is_frozen(spec.name) || !contains(fitting, id))) barred.insert(id);
    }
}

void Jobs::install(const PackageRequest& request) {
    const auto selection = pool_.select(request.provides.empty() ? request.name : request.provides, request.version);
    auto candidates = selection.ids;
    std::erase_if(candidates, [&](Id id) { return pool_.excluded.contains(id); });
    if (candidates.empty() && !selection.ids.empty()) {
        problems.push_back("the image's dnf.conf or .repo files exclude " + request.str());
        return;
    }
    if (candidates.empty()) {
        const auto is_older = [&](const std::string& one, const std::string& other) {
            return pool_.compare(one, other) < 0;
        };
        std::set<std::string, decltype(is_older)> others(is_older);
        for (const Id id : pool_.named(request.name)) {
            if (!pool_.excluded.contains(id)) others.insert(pool_.package_of(id).version);
        }
        const auto instead = others.empty() ? "" : "; there is " + join_some({others.rbegin(), others.rend()});
        problems.push_back("nothing offers " + request.str() + instead);
        return;
    }
    // Headers and modules are of use only for a kernel that the image has, or gets.
    if (coexisting.contains(candidates[0])) {
        Ids wanted;
        Ids present;
        for (const auto& [id, release] : kernels.kernels()) {
            if (release == needs_.kernels.wanted) wanted.push_back(id);
            if (pool_.is_installed(id)) present.push_back(id);
        }
        candidates = preferring_builds(preferring_builds(candidates, wanted), present);
    }
    if (request.provides.empty() && selection.match == Match::provided) has_substitutes = true;
    const bool names_version = candidates.size() < pool_.named(pool_.name_of(candidates[0])).size();
    if (request.version.empty()) candidates = preferring_pins(candidates);
    for (const Id id : candidates) requested.emplace(id, request.name);
    install_one_of(candidates, request.reason, names_version ? SOLVER_SETEVR : 0);  // which allows a downgrade

    const auto companions = request.companion.empty() ? Ids() : pool_.select(request.companion).ids;
    const auto is_installed = [&](Id id) { return pool_.is_installed(id); };
    if (companions.empty() || std::any_of(companions.begin(), companions.end(), is_installed)) return;
    install_one_of(preferring_builds(companions, candidates), "so that later kernel updates keep the modules",
                   SOLVER_WEAK);
}

void Jobs::remove(const PackageRequest& request) {
    for (const Id id : pool_.select(request.name).ids) {
        if (!pool_.is_installed(id)) {
            barred.insert(id);
        } else if (is_essential(id)) {
            problems.push_back(pool_.name_of(id) + " is essential to the system");
        } else if (kernels.kernels().contains(id)) {
            problems.push_back(pool_.name_of(id) + " is a kernel, and only kernel: {keep: N} removes those");
        } else {
            reasons.emplace(id, request.reason);
            unwanted_.insert(id);
            add(SOLVER_ERASE, id);
        }
    }
}

void Jobs::change_kernels() {
    const auto& [current, wanted, removed] = needs_.kernels;
    for (const auto& release : removed) {
        const auto parts = kernels.installed_for(release);
        if (parts.empty()) problems.push_back("no package holds kernel " + release.str() + ", so it cannot be removed");
        for (const Id id : parts) {
            reasons.emplace(id, "the profile keeps fewer kernels");
            add(SOLVER_ERASE, id);
        }
    }
    if (!current || !wanted || current == wanted) return;
    const auto parts = kernels.installed_for(*current);
    if (parts.empty()) problems.push_back("no package holds kernel " + current->str() + ", so none can follow it");
    for (const Id id : parts) {
        if (unwanted_.contains(id)) continue;
        const auto candidates = kernels.counterparts(id, *current, *wanted);
        if (candidates.empty() && kernels.is_merged_in(id, *wanted)) continue;
        if (candidates.empty()) {
            const auto name = replace_all(pool_.name_of(id), current->str(), wanted->str());
            problems.push_back(fmt::format("nothing offers {} for kernel {}", name, wanted->str()));
        } else {
            install_one_of(candidates, "part of kernel " + wanted->str(), SOLVER_SETEVR);
        }
    }
    for (const Id id : kernels.followers(*current)) {
        for (const Id version : pool_.named(pool_.name_of(id))) {
            if (version != id) reasons.emplace(version, "follows the kernel");
        }
        add(SOLVER_UPDATE, id);
    }
}

void Jobs::upgrade() {
    for (const Id id : pool_.installed()) {
        const bool follows = contains(needs_.refresh, pool_.name_of(id));
        const auto kind = follows ? Upgrade::all : needs_.upgrade;
        if (kind == Upgrade::none || coexisting.contains(id) || kernels.belongs_to_installed(id)) continue;
        const Id target = policy.upgrade_for(id, kind, [&](Id other) { return allows(other); });
        if (target != 0) {
            const auto* reason = kind == Upgrade::all ? "an upgrade" : "a fix of security";
            if (follows) reason = "follows Kubernetes";
            for (const Id version : pool_.named(pool_.name_of(id))) {
                if (version != id) reasons.emplace(version, reason);
            }
        }
        // dnf also goes to a package that obsoletes the old one, and settles for less than the newest.
        if (pool_.format == PackageFormat::rpm && (target != 0 || kind == Upgrade::all)) {
            add(SOLVER_UPDATE, id);
        } else if (target != 0) {
            add(SOLVER_UPDATE | SOLVER_TARGETED, target);
        }
    }
}

void Jobs::restrain(const Leeway& leeway) {
    for (const Id id : pool_.on_offer()) {
        const auto kernel = kernels.kernels().find(id);
        const bool is_unwanted = kernel != kernels.kernels().end() && kernel->second != needs_.kernels.wanted;
        if (!allows(id) || (is_unwanted && !leeway.kernels)) add(SOLVER_LOCK, id);
    }
    for (const Id id : pool_.installed()) {
        const auto name = pool_.name_of(id);
        const bool is_held = policy.held().contains(name) || (kept_.contains(id) && is_frozen(name));
        const auto versions = pool_.named(name);
        const auto may_come = [&](Id other) { return !pool_.is_installed(other) && allows(other); };
        // dnf's lock may name another version than the installed one, and never keeps an old kernel.
        if (is_held && !coexisting.contains(id) && std::none_of(versions.begin(), versions.end(), may_come))
            add(SOLVER_LOCK, id);
    }
}

void Jobs::allow_removals(const Leeway& leeway) {
    for (const Id id : pool_.installed()) {
        const auto is_it = [&](const Removal& removal) { return removal.package == pool_.package_of(id); };
        if (leeway.only && std::none_of(leeway.only->begin(), leeway.only->end(), is_it)) continue;
        const bool stays = kept_.contains(id) || is_essential(id) || is_among(never_implied, pool_.name_of(id));
        if (!stays && !kernels.belongs_to_installed(id)) add(SOLVER_ALLOWUNINSTALL, id);
    }
}

}  // namespace imagebake
