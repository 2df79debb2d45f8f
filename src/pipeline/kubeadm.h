#pragma once

#include "packages/transaction.h"
#include "pipeline/image.h"

namespace imagebake {

/// Whether the transaction brings the kubeadm that `consult_kubeadm` would ask.
[[nodiscard]] bool brings_kubeadm(const Goal& goal, const Transaction& packages);

/// Has the kubeadm that the image is to have name its images, unless the goal knows them from the manifest. Their tags
/// change within a minor release, so no table could. `packages` must have been fetched.
void consult_kubeadm(Image& image, Goal& goal, const Transaction& packages);

}  // namespace imagebake
