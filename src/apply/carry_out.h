#pragma once

#include "apply/record.h"
#include "checks/judge.h"
#include "plan/plan.h"

namespace imagebake {

/// A plan, and what it takes to plan its edits again.
struct Assignment {
    const Plan& plan;
    const Goal& goal;
    const Answers& answers;
    std::vector<ContainerImage> imports;  // the plan's, with their layers
    std::chrono::seconds script_limit;
};

/// Takes the disk through the plan's phases. What packages and hooks do is known only afterwards, so the edits are then
/// planned again. `baseline` learns what the last judgement must know.
[[nodiscard]] Record carry_out(MountedDisk& disk, Baseline& baseline, const Assignment& assignment);

}  // namespace imagebake
