#pragma once

#include "pipeline/image.h"
#include "pipeline/result.h"

namespace imagebake {

/// What a bake has changed.
struct Work {
    std::vector<BakedChange> paths;
    std::vector<BakedPackage> packages;
};

/// Takes the image through the plan's phases, and returns every path that changed. What packages and hooks do is known
/// only afterwards, so the edits are then planned again, and `plan` ends up holding those that were made.
[[nodiscard]] Work carry_out(Image& image, const Goal& goal, Plan& plan, std::chrono::seconds script_limit);

}  // namespace imagebake
