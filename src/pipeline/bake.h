#pragma once

#include "pipeline/request.h"
#include "pipeline/result.h"

namespace imagebake {

// All that imagebake does with images. An `Error` ends up in the result; only `Interrupted` is thrown.

/// Publishes the outputs only if every check holds, and the boot test if there is one.
[[nodiscard]] Result bake(const Request& request);

/// The first half of `bake`, up to the plan.
[[nodiscard]] Result preview(const Request& request);

/// Judges an image as it is. A check that does not hold is a finding, and no failure.
[[nodiscard]] Result examine(const ImageRequest& request, const GoalRequest& goal, bool wants_hash);

/// Says what an image is and holds, whatever the profile.
[[nodiscard]] Result inspect(const ImageRequest& request);
/// Cold-boots a baked image. Its verdict is a finding too. With `node_test` it goes on to run a pod, and the tests
/// of that profile.
[[nodiscard]] Result try_boot(const ImageRequest& request, BootOptions options,
                              const std::optional<ProfileChoice>& node_test);

}  // namespace imagebake
