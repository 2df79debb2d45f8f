#pragma once

#include "bake/baker.h"
#include "cli/options.h"
#include "guest/mounted_guest.h"
#include "plan/space.h"

namespace imagebake {

[[nodiscard]] ProfileLibrary shipped_profiles();

/// Reports what is wrong with the profile, and with the files that a command will write, before anything slow starts.
void check_before_starting(const Options& options, const fs::path& output = {});

/// An image opened on a throwaway overlay: the steps that every command on an image shares.
class Session {
public:
    Session(const Options& options, const InputDisk& input, const Scratch& scratch);

    [[nodiscard]] Guest& guest() { return *guest_; }
    [[nodiscard]] const fs::path& overlay() const { return overlay_; }
    [[nodiscard]] BootModes boot_modes(Arch arch);
    /// The bus that was asked for, else the one of the image's cloud.
    [[nodiscard]] DiskBus disk_bus(const System& system);
    [[nodiscard]] bool uses_kvm() const { return kvm_; }

    /// Reads the system, and prepares to run its programs if it is foreign.
    [[nodiscard]] System read_system();
    /// Chooses the profile, says why, and reads its files.
    [[nodiscard]] Recipe recipe_for(const System& system);
    /// Throws unless this host can run the image's own programs.
    void require_programs_run(const System& system) const;
    /// Ends the appliance with everything written to the overlay.
    void close();

private:
    const Options& options_;
    const Scratch& scratch_;
    fs::path overlay_;
    std::optional<Appliance> appliance_;
    std::optional<MountedGuest> guest_;
    bool kvm_ = false;
};

/// What a bake would do, worked out but not begun. `plan` and `apply` share it, so that they cannot differ.
class Preparation {
public:
    Preparation(const Options& options, Session& session, const Scratch& scratch);

    Recipe recipe;
    std::optional<Baker> baker;
    Plan plan;
    Transaction packages;
    Labels relabel;
    std::vector<SpaceNeed> space;
    Lock lock;

    [[nodiscard]] bool changes_nothing() const {
        return packages.empty() && plan.steps.empty() && plan.hooks.empty() && relabel.empty();
    }

private:
    void supply(const Options& options, Session& session, const Scratch& scratch);
};

}  // namespace imagebake
