#pragma once

#include "kubernetes/store.h"
#include "packages/transaction.h"
#include "plan/goal.h"
#include "survey/survey.h"

namespace imagebake {

/// containerd's configuration, in the version that the image's containerd reads once `packages` are in.
[[nodiscard]] WantedEntry containerd_config_entry(const BakedKubernetes& kubernetes, const Survey& survey,
                                                  const Transaction& packages);

/// Puts the images that kubeadm asks for in this role among the goal's, in the place of any earlier ones.
void want_kubeadm_images(Goal& goal, const std::optional<Manifest>& previous);

/// The goal's profile as far as packages need it. A node whose packages stay held needs none of their repositories, so
/// it can be patched while those are out of reach.
[[nodiscard]] Profile without_idle_repositories(const Goal& goal, const PackageNeeds& needs);

/// Whether the store has all of the image, pinned under each of its names.
[[nodiscard]] bool is_stored(const BakedImage& image, const PinnedImages& store);

/// Imports what the store lacks, and removes what an earlier bake put there and nobody wants now.
[[nodiscard]] StoreChange plan_store(const std::vector<ContainerImage>& wanted, const std::optional<Manifest>& previous,
                                     const PinnedImages& store);

}  // namespace imagebake
