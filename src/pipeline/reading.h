#pragma once

#include "pipeline/result.h"
#include "pipeline/workshop.h"

namespace imagebake {

// The commands that leave an image as it is.

/// A check that does not hold is a finding, and no failure.
[[nodiscard]] Result examine(const ImageRequest& request, const GoalRequest& goal, bool wants_hash,
                             const Workshop& workshop, Run& run);

/// Says what an image is and holds, whatever the profile.
[[nodiscard]] Result inspect(const ImageRequest& request, const Workshop& workshop, Run& run);

/// Cold-boots a baked image. Its verdict is a finding too. With `node_test` it goes on to run a pod, and the tests
/// of that profile.
[[nodiscard]] Result try_boot(const ImageRequest& request, BootOptions options,
                              const std::optional<ProfileChoice>& node_test, const Workshop& workshop, Run& run);

}  // namespace imagebake
