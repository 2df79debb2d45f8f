#pragma once

#include "guest/lean_appliance.h"
#include "guest/monitor.h"
#include "guest/watchdog.h"

namespace imagebake {

// An emulated appliance takes seconds to boot. So it boots once, with a blank disk, and is saved just before it would
// answer libguestfs. Each run resumes a private copy of that, and never writes to the state.

/// The machine that a state is of.
struct MachineModel {
    fs::path qemu;
    int memory_mib = 0;
    std::string settings;  // all else that shapes it
};

/// One launch that saves a state into a directory, or resumes the one that is there.
class StateTransfer {
public:
    enum class Direction { save, resume };
    StateTransfer(Direction direction, fs::path directory, const MachineModel& model, const Scratch& scratch);

    [[nodiscard]] const std::vector<Halves>& qemu_flags() const { return flags_; }
    /// Waits until the guest is ready, and saves it. `has_ended` says whether qemu has.
    void save(const Watchdog& watchdog, const std::atomic<bool>& has_ended);

private:
    fs::path directory_;
    Monitor monitor_;
    std::vector<Halves> flags_;
};

/// The state in the cache for this appliance, machine and host.
class SavedState {
public:
    SavedState(const LeanAppliance& appliance, const MachineModel& model, const Scratch& scratch);

    /// A directory that holds the state for this run. If there is no sound one, `save` is to fill an empty directory.
    [[nodiscard]] fs::path find(const std::function<void(const fs::path&)>& save) const;
    /// Deletes it, so that the next run saves another.
    void discard() const;

private:
    fs::path states_;
    std::string key_;
    const Scratch& scratch_;
};

}  // namespace imagebake
