#pragma once

#include "pipeline/image.h"
#include "plan/plan.h"

namespace imagebake {

/// A plan, and the packages that the image still lacks for it.
struct Draft {
    Plan plan;
    PackageNeeds needed;
    Findings findings;  // about the image as planned
    bool awaits_packages = false;
};

/// Plans from where the image stands now, and has the result judged. Throws if the goal cannot be met.
/// `solved` is what this bake installs or has installed, once the sources have been asked.
[[nodiscard]] Draft draft_plan(Image& image, const Goal& goal, const std::optional<Transaction>& solved);

/// Adds what only the mounted image can tell: the labels that are wrong, and the room that there is.
[[nodiscard]] Plan complete_plan(Image& image, Plan plan, std::optional<std::uint64_t> growth);

}  // namespace imagebake
