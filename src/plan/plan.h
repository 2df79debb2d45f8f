#pragma once

#include "kubernetes/store.h"
#include "plan/boot_change.h"
#include "plan/goal.h"
#include "plan/space.h"
#include "survey/survey.h"

namespace imagebake {

/// All that a bake will do, in the order of its phases. `plan` prints it, `apply` carries it out, and the report and
/// its `changed` are views of it.
struct Plan {
    std::optional<std::uint64_t> growth{};  // of the disk and its root, in bytes
    Transaction packages{};
    BootChange boot{};
    std::vector<Edit> edits{};  // removals, then the rest with parents first
    std::vector<Hook> hooks{};  // those that are due
    StoreChange images{};
    std::vector<Edit> cleaning{};  // by generalize; it is worked out again when the hooks have run
    Labels labels{};               // for paths of ours that stay as they are; all that changes is labelled too

    std::vector<GuestPath> owned{};   // what has been or will be written by imagebake
    std::set<GuestPath> wanted{};     // those, and what was found to be as the profile wants it
    std::vector<FileSpec> skipped{};  // by their `if_exists`
    std::set<GuestPath> existed{};    // of the paths that those ask about, before the bake
    std::vector<SpaceNeed> space{};
    std::vector<Problem> unknown{};  // users, groups and units that the packages must bring
    std::vector<Problem> stale_hooks{};
    std::vector<Problem> warnings{};

    [[nodiscard]] bool empty() const {
        return !growth && !runs_programs() && edits.empty() && cleaning.empty() && labels.empty();
    }
    [[nodiscard]] bool runs_programs() const {
        return !packages.empty() || !boot.empty() || !hooks.empty() || !images.empty();
    }
    [[nodiscard]] std::vector<Edit> all_edits() const;
};

/// The packages, edits and hooks that take the image to the goal. It only reads. `solved` is what this bake installs
/// or has installed, once the sources have been asked. Throws if entries cannot be made, or contradict each other.
[[nodiscard]] Plan make_plan(const GuestReader& image, const Survey& survey, const Goal& goal,
                             const std::optional<Transaction>& solved);

}  // namespace imagebake
