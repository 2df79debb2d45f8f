#include "bake/baker.h"

#include <fmt/core.h>

#include "bake/hooks.h"
#include "bake/installer.h"
#include "bake/portable_initramfs.h"
#include "check/checks.h"
#include "core/layout.h"
#include "host/log.h"
#include "plan/obstacles.h"
#include "plan/projection.h"

namespace imagebake {
namespace {

void throw_if_any(const std::vector<Problem>& problems) {
    if (!problems.empty()) throw Error(ExitStatus::unmet, problems);
}

Strings releases_of(const System& system) {
    return texts(system.kernels, [](const Kernel& kernel) { return kernel.release.str(); });
}

/// Wanted names that only another package provides. That will do once the sources have been asked for the real one.
Strings substituted_names(const Profile& profile, const System& system, bool sources_were_asked) {
    Strings names;
    for (const auto& [name, why] : profile.packages) {
        const bool settled = sources_were_asked || (system.manifest && contains(system.manifest->substituted, name));
        if (settled && !system.has_package(name) && (system.installed->find_installed(name) != Match::none))
            names.push_back(name);
    }
    return names;
}

}  // namespace

Baker::Baker(Guest& guest, const Scratch& scratch, const Recipe& recipe, System system)
    : guest_(guest),
      scratch_(scratch),
      recipe_(recipe),
      system_(std::move(system)),
      policy_(LabelPolicy::read(guest, scratch)),
      device_entries_(entries_naming_devices(guest)),
      initramfs_(guest, scratch) {}

Plan Baker::plan(const std::optional<Transaction>& solved) {
    const auto& profile = recipe_.profile;
    const auto expected = solved.value_or(Transaction());
    const auto substituted = substituted_names(profile, system_, solved.has_value());
    const auto installed = texts(expected, [](const Install& install) { return install.package.str(); });
    const auto plan_with = [&](const State& state) {
        const auto wishes = make_wishes(profile, state, recipe_.materials);
        return make_plan(profile, recipe_.materials, wishes, observe(guest_, wishes.all, system_.manifest),
                         system_.manifest, installed, substituted);
    };
    const auto before = read_state(guest_, system_, profile);
    auto plan = plan_with(before);
    auto after = read_state(Projection(guest_, plan.steps), system_, profile);
    if (!profile.enable.empty() || !plan.unknown.empty()) {
        // The profile's own files may bring the units that it enables, and the accounts that own others.
        auto informed = before;
        informed.users = after.users;
        informed.groups = after.groups;
        for (const auto& [name, unit] : after.units) {
            if (!profile.masks(name.str())) informed.units[name] = unit;
        }
        plan = plan_with(informed);
        after = read_state(Projection(guest_, plan.steps), system_, profile);
    }
    const Outlook outlook{profile, system_, before, after, recipe_.scope, substituted, expected};
    plan.requests = outlook.requests();
    auto obstacles = outlook.obstacles();
    if (plan.requests.empty()) append(obstacles, plan.unknown);
    throw_if_any(obstacles);
    append(plan.warnings, outlook.warnings());
    return plan;
}

Labels Baker::mislabelled(const Plan& plan) {
    if (!policy_) return {};
    std::map<GuestPath, FileType> present;
    for (const auto& path : plan.owned) {
        if (const auto info = guest_.lstat(path)) present.emplace(path, info->type);
    }
    for (const auto& step : plan.steps) present.erase(step.subject().path);
    return wrong_labels(guest_, *policy_, present);
}

void Baker::remember_initramfs() {
    for (const auto& kernel : system_.kernels) {
        if (!old_initramfs_.contains(kernel.release)) old_initramfs_[kernel.release] = initramfs_.read(kernel);
    }
}

std::set<ModuleName> Baker::drivers_to_keep() const {
    std::set<ModuleName> drivers;
    for (const auto& entry : old_initramfs_)
        drivers.insert(entry.second.disk_drivers.begin(), entry.second.disk_drivers.end());
    for (const auto& wanted : recipe_.profile.initramfs) drivers.insert(wanted.what);
    // dracut takes a name that a kernel does not know for an error.
    for (const auto& entry : system_.module_indexes)
        std::erase_if(drivers, [&](const ModuleName& driver) { return !entry.second.knows(driver); });
    return drivers;
}

void Baker::opaque_step(const std::string& by, const std::function<void()>& work) {
    remember_initramfs();
    guest_.watch();
    const auto settings = make_initramfs_portable(guest_, drivers_to_keep());
    work();
    settings.restore();
    ran_programs_ = true;
    for (const auto& change : guest_.changes()) {
        changes_.push_back({change, by});
        touched_.erase(change.path);
        initramfs_.forget(change.path);
        if (change.kind != Change::Kind::removed) touched_.emplace(change.path, change.type);
    }
    system_ = read_system(guest_, scratch_);
}

void Baker::write(const std::vector<Step>& steps) {
    std::vector<GuestPath> removals;
    std::vector<Entry> entries;
    for (const auto& step : steps) {
        changes_.push_back({step.change(), "plan", step.reason});
        const auto& path = step.subject().path;
        if (path.is_within("/boot"_guest)) remember_initramfs();
        if (step.after) {
            entries.push_back(*step.after);
            touched_[path] = step.after->type;
            continue;
        }
        removals.push_back(path);
        touched_.erase(path);
        if (step.subject().type == FileType::directory)
            std::erase_if(touched_, [&](const auto& other) { return other.first.is_within(path); });
    }
    guest_.remove(removals);
    guest_.put(entries);
    for (const auto& step : steps) initramfs_.forget(step.subject().path);
}

void Baker::label(const std::vector<GuestPath>& owned) {
    const auto earlier = std::exchange(policy_, LabelPolicy::read(guest_, scratch_));
    if (!policy_) return;
    const log::Step step("Label for SELinux");
    auto paths = touched_;
    for (const auto& path : owned) {
        if (paths.contains(path)) continue;
        if (const auto info = guest_.lstat(path)) paths.emplace(path, info->type);
    }
    // A package such as container-selinux brings rules for files that were there before it.
    if (!earlier || !earlier->same_rules_as(*policy_)) {
        for (const auto& [path, type] : guest_.inventory()) {
            if (!earlier || earlier->label_for(path, type) != policy_->label_for(path, type)) paths.emplace(path, type);
        }
    }
    const auto labels = wrong_labels(guest_, *policy_, paths);
    guest_.set_labels(labels);
    for (const auto& [path, label] : labels) {
        if (touched_.emplace(path, paths.at(path)).second)
            changes_.push_back({{Change::Kind::changed, path, paths.at(path)}, "labels", "gets the label " + label});
    }
}

void Baker::apply(Plan plan, const Transaction& packages) {
    if (!packages.empty()) {
        const log::Step step("Install " + count_of(packages.size(), "package"));
        const auto kernels = releases_of(system_);
        opaque_step("packages", [&] {
            install_packages(guest_, package_manager(system_.database.format), packages, recipe_.script_limit);
        });
        if (releases_of(system_) != kernels)
            throw unmet("the packages changed the image's kernels to " + join(releases_of(system_)),
                        "upgrade the image first, then bake it");
        for (const auto& install : packages) {
            if (!contains(system_.packages, install.package))
                throw unmet(install.package.str() + " is not in the package database after it was installed");
        }
        plan = this->plan(packages);
    }
    for (const auto& request : plan.requests) throw unmet(request.name + " is still needed: " + request.reason);
    if (!plan.steps.empty()) {
        const log::Step step("Write " + count_of(plan.steps.size(), "change"));
        write(plan.steps);
    }
    for (const auto& hook : plan.hooks) {
        const log::Step step("Run hook " + hook.public_name);
        opaque_step("hook " + hook.public_name, [&] { run_hook(guest_, hook, system_, recipe_.profile.name); });
    }
    label(plan.owned);
}

Findings Baker::verify() {
    const log::Step step("Check the result");
    guest_.settle();
    system_.manifest = Manifest::parse(guest_.read(GuestPath(layout::manifest), 64 * mib).value_or(""));
    // Files that the plan wrote or removed may be kernels, modules or their indexes.
    const auto concerns_kernels = [](const BakedChange& baked) {
        return baked.by == "plan" &&
               (baked.change.path.is_within("/boot"_guest) || has(baked.change.path.str(), "/lib/modules"));
    };
    if (std::any_of(changes_.begin(), changes_.end(), concerns_kernels)) system_ = read_system(guest_, scratch_);

    const auto state = read_state(guest_, system_, recipe_.profile);
    auto findings = run_checks({guest_, recipe_.profile, system_, state, initramfs_, recipe_.scope,
                                policy_ ? &*policy_ : nullptr, touched_, device_entries_, old_initramfs_});
    std::vector<Problem> problems;
    for (const auto& finding : findings) {
        if (finding.holds()) continue;
        const auto* const suspect = "a hook or a package's script may have done that; -v shows their output\n";
        problems.push_back({fmt::format("the baked image fails check {}:\n{}", finding.check, finding.detail),
                            trim((ran_programs_ ? suspect : "") + finding.remedy)});
    }
    throw_if_any(problems);
    return findings;
}

}  // namespace imagebake
