#include "trial/on_node/pod_order.h"

#include "core/json.h"

namespace imagebake {

std::string name_of(PodStage stage) {
    constexpr std::array<const char*, pod_stages.size()> names{"node-runtime", "node-preflight",   "node-kubelet",
                                                               "node-pod",     "node-pod-address", "node-pod-network"};
    return names.at(static_cast<std::size_t>(stage));
}

std::string PodOrder::text() const {
    return dump({{"release", release},
                 {"registry", registry},
                 {"pause_image", pause_image},
                 {"has_all_images", has_all_images},
                 {"neighbour", neighbour}});
}

PodOrder PodOrder::parse(std::string_view text) {
    const auto order = parse_json(text);
    return {.release = order.at("release"),
            .registry = order.at("registry"),
            .pause_image = order.at("pause_image"),
            .has_all_images = order.at("has_all_images"),
            .neighbour = order.at("neighbour")};
}

}  // namespace imagebake
