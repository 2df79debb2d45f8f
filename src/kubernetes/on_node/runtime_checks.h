#pragma once

#include "core/finding.h"
#include "kubernetes/on_node/runtime.h"
#include "manifest/kubernetes.h"

namespace imagebake {

// The checks of a whole node. `drift` is how grave it is that something is no longer as it was baked: that fails an
// image, but a node may have been upgraded in place.

/// containerd and runc run, and containerd serves CRI and finds CNI plugins.
[[nodiscard]] Faults runtime_faults(const RuntimeState& state, const GuestReader& files);
/// `why` is what a running containerd has said.
[[nodiscard]] Fault cri_fault(const RuntimeState& state, const GuestReader& files, const std::string& why);
[[nodiscard]] Faults unread_drop_in_faults(const RuntimeState& state, const GuestReader& files, Outcome drift);
[[nodiscard]] std::string runtime_summary(const RuntimeState& state);

[[nodiscard]] Finding judge_cgroup_drivers(const RuntimeState& state, const GuestReader& files);
[[nodiscard]] Finding judge_versions(const RuntimeState& state, const KubernetesVersion& wanted,
                                     const ContainerdRange& containerd, Outcome drift);

/// An image without a digest may have any. Without the sandbox's image no pod starts, so that one always fails.
[[nodiscard]] Faults pinned_image_faults(const PinnedImages& store, const std::vector<BakedImage>& wanted,
                                         const std::string& sandbox_image, Outcome drift);
[[nodiscard]] std::string pinned_images_summary(const std::vector<BakedImage>& wanted);
/// containerd starts its sandboxes from the image that kubeadm names.
[[nodiscard]] Faults sandbox_faults(const RuntimeState& state, const GuestReader& files, const BakedKubernetes& baked,
                                    Outcome drift);

}  // namespace imagebake
