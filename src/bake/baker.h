#pragma once

#include "core/finding.h"
#include "plan/plan.h"
#include "survey/initramfs.h"
#include "survey/labels.h"

namespace imagebake {

/// What an image is to become, and the means to get there.
struct Recipe {
    Profile profile;
    Materials materials;
    KernelScope scope = KernelScope::all;
    std::chrono::seconds script_limit{1800};
};

/// A path that the bake changed, and what did it.
struct BakedChange {
    Change change;
    std::string by;  // "plan", "packages", "labels" or "hook NAME"
    std::string reason{};
};

/// Takes one mounted guest through plan, apply, label and check.
class Baker {
public:
    Baker(Guest& guest, const Scratch& scratch, const Recipe& recipe, System system);

    [[nodiscard]] const System& system() const { return system_; }
    [[nodiscard]] const std::vector<BakedChange>& changes() const { return changes_; }

    /// Reads the guest and plans from where it stands now. Throws if the profile cannot be met.
    /// `solved` are packages that have been or will be installed by this bake, once the sources have been asked.
    [[nodiscard]] Plan plan(const std::optional<Transaction>& solved = std::nullopt);
    /// Files of ours that are there, but with the wrong label.
    [[nodiscard]] Labels mislabelled(const Plan& plan);
    /// Installs, plans again, writes, runs hooks and labels.
    void apply(Plan plan, const Transaction& packages);
    /// Checks the result as it is on the disk. Throws unless every check holds.
    [[nodiscard]] Findings verify();

private:
    void remember_initramfs();
    [[nodiscard]] std::set<ModuleName> drivers_to_keep() const;
    void opaque_step(const std::string& by, const std::function<void()>& work);
    void write(const std::vector<Step>& steps);
    void label(const std::vector<GuestPath>& owned);

    Guest& guest_;
    const Scratch& scratch_;
    const Recipe& recipe_;
    System system_;
    std::optional<LabelPolicy> policy_;
    Strings device_entries_;
    InitramfsReader initramfs_;
    std::map<KernelRelease, Initramfs> old_initramfs_;
    bool ran_programs_ = false;
    std::vector<BakedChange> changes_;
    std::map<GuestPath, FileType> touched_;
};

}  // namespace imagebake
