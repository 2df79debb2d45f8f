#pragma once

#include "plan/image_supply.h"
#include "plan/package_sources.h"

namespace imagebake {

/// What the image's manifest still has to say about this goal. It asks nobody.
[[nodiscard]] Answers known_answers(const Goal& goal, const Survey& survey);

/// The images that the goal's container runtime has now. It takes the image's own programs, if a bake put any there.
[[nodiscard]] PinnedImages read_store(MountedDisk& disk);

/// The rest of the answers, once the packages are known: what Kubernetes needs, and the digest of each container image.
[[nodiscard]] Answers complete_answers(MountedDisk& disk, const Goal& goal,
                                       const std::optional<PackageAnswer>& packages, const ImageSupply& supply,
                                       const PinnedImages& store);

}  // namespace imagebake
