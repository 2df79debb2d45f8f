#pragma once

#include "plan/goal.h"
#include "plan/space.h"
#include "survey/survey.h"

namespace imagebake {

/// All that a bake will do, in the order of its phases. `plan` prints it, `apply` carries it out, and the report and
/// its `changed` are views of it.
struct Plan {
    std::optional<std::uint64_t> growth{};  // of the disk and its root, in bytes
    Transaction packages{};
    std::vector<Edit> edits{};  // removals, then the rest with parents first
    std::vector<Hook> hooks{};  // those that have not run
    Labels labels{};            // for paths of ours that stay as they are; all that changes is labelled too

    std::vector<GuestPath> owned{};  // what has been or will be written by imagebake
    std::vector<SpaceNeed> space{};
    std::vector<Problem> unknown{};  // users, groups and units that the packages must bring
    std::vector<Problem> warnings{};

    [[nodiscard]] bool empty() const {
        return !growth && packages.empty() && edits.empty() && hooks.empty() && labels.empty();
    }
};

/// The packages, edits and hooks that take the image to the goal. It only reads. `solved` is what this bake installs
/// or has installed, once the sources have been asked. Throws if entries cannot be made, or contradict each other.
[[nodiscard]] Plan make_plan(const GuestReader& image, const Survey& survey, const Goal& goal,
                             const std::optional<Transaction>& solved);

}  // namespace imagebake
