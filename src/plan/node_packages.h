#pragma once

#include "packages/transaction.h"
#include "survey/survey.h"

namespace imagebake {

/// Adds what follows from `kubernetes`. The packages that it holds move together, so a new kubelet brings the newest
/// containerd and runc, as a first bake would.
[[nodiscard]] PackageNeeds with_node_packages(PackageNeeds needs, const Profile& profile, const Survey& survey);

}  // namespace imagebake
