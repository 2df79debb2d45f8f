#pragma once

#include "core/finding.h"
#include "guest/guest.h"
#include "kubernetes/on_node/runtime.h"
#include "profile/profile.h"

namespace imagebake {

/// The container runtime and kubelet of a mounted image. Their own programs are asked, and only once.
class DiskRuntime {
public:
    explicit DiskRuntime(Guest& guest) : guest_(guest) {}

    [[nodiscard]] const RuntimeState& state();

    [[nodiscard]] Finding check_runtime();
    [[nodiscard]] Finding check_cgroup_driver();
    [[nodiscard]] Finding check_versions(const KubernetesSpec& spec);
    /// `baked` is what kubeadm has named, once a bake has asked it.
    [[nodiscard]] Finding check_pinned_images(const KubernetesSpec& spec, const std::optional<BakedKubernetes>& baked,
                                              const std::vector<BakedImage>& wanted);

private:
    Guest& guest_;
    std::optional<RuntimeState> state_;
};

}  // namespace imagebake
