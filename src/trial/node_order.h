#pragma once

#include "manifest/kubernetes.h"
#include "profile/profile.h"
#include "trial/on_node/pod_order.h"

namespace imagebake {

/// What the node test is to try.
struct NodeOrder {
    std::optional<PodOrder> pod{};  // nothing for an image without Kubernetes
    std::vector<NodeTest> tests{};
};

/// For a node that was baked with `baked`, which brought it `kubernetes`. No image holds its tests, so those may come
/// from another profile. Throws if there is nothing to try.
[[nodiscard]] NodeOrder order_node_test(const Profile& baked, const std::optional<BakedKubernetes>& kubernetes,
                                        const std::vector<Wanted<NodeTest>>& tests);

}  // namespace imagebake
