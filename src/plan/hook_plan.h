#pragma once

#include "core/error.h"
#include "plan/edit.h"
#include "plan/goal.h"
#include "survey/survey.h"

namespace imagebake {

struct HookPlan {
    std::vector<Hook> due{};
    std::vector<Manifest::Hook> records{};  // of all that the image will have had
    std::vector<Problem> stale{};           // hooks whose work the bake would leave outdated
};

/// A hook runs once. What it has made may depend on the user's files, the packages and the kernel, so when those
/// change it must say whether it is to run again.
[[nodiscard]] HookPlan plan_hooks(const Survey& survey, const Goal& goal, const std::vector<Edit>& edits,
                                  const Answers& answers);

}  // namespace imagebake
