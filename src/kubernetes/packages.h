#pragma once

#include "packages/catalogue.h"

namespace imagebake {

/// Adds what follows from `kubernetes`. The packages that it holds move together, so a new kubelet brings the newest
/// containerd and runc, as a first bake would.
[[nodiscard]] PackageNeeds with_node_packages(PackageNeeds needs, const Profile& profile, const Catalogue& image);

/// The profile as far as the packages of a baked node need it. While they stay held they need none of their
/// repositories, so the node can be patched when those are out of reach.
[[nodiscard]] Profile without_idle_repositories(Profile profile, const PackageNeeds& needs);

}  // namespace imagebake
