#pragma once

#include "kubernetes/store.h"
#include "profile/profile.h"

namespace imagebake {

/// The user's own images, and those that kubeadm asks for in the profile's role. Where `baked` has one of kubeadm's,
/// it keeps that digest.
[[nodiscard]] std::vector<ContainerImage> with_kubeadm_images(std::vector<ContainerImage> images,
                                                              const Profile& profile, const BakedKubernetes& kubeadm,
                                                              const std::vector<BakedImage>& baked);

/// Whether the store has all of the image, pinned under each of its names.
[[nodiscard]] bool is_stored(const BakedImage& image, const PinnedImages& store);

/// Imports what the store lacks, and removes what an earlier bake put there and nobody wants now.
[[nodiscard]] StoreChange plan_store(const std::vector<ContainerImage>& wanted, const std::vector<BakedImage>& baked,
                                     const PinnedImages& store);

}  // namespace imagebake
