#pragma once

#include <array>

#include "core/text.h"

namespace imagebake {

/// The stages from a running containerd to a pod that answers. Each builds on the one before.
enum class PodStage { runtime, preflight, kubelet, pod, address, network };
inline constexpr std::array pod_stages{PodStage::runtime, PodStage::preflight, PodStage::kubelet,
                                       PodStage::pod,     PodStage::address,   PodStage::network};
/// That of its finding.
[[nodiscard]] std::string name_of(PodStage stage);

/// The test's own network, in the range that is set aside for such use.
namespace trial_address {
inline constexpr std::string_view node = "198.18.0.1";
inline constexpr std::string_view neighbour = "198.18.0.2";  // unless the ruleset calls for another
inline constexpr std::string_view pods = "198.19.0.0/24";
}  // namespace trial_address

inline constexpr std::uint16_t kubelet_api_port = 10250;

/// In the machine.
namespace trial_file {
inline constexpr std::string_view directory = "/run/imagebake-trial";
inline constexpr std::string_view order = "/run/imagebake-trial/order.json";
inline constexpr std::string_view pod_address = "/run/imagebake-trial/pod-address";  // once the pod has one
}  // namespace trial_file

/// All that the agent must know of a node to run a pod on it.
struct PodOrder {
    std::string release;     // kubeadm's own, such as "1.34.3"
    std::string registry{};  // empty for kubeadm's default
    std::string pause_image{};
    bool has_all_images = false;  // that kubeadm lists
    std::string neighbour{};      // an IPv4 address that the ruleset lets reach kubelet; empty if there is none

    [[nodiscard]] std::string text() const;
    /// Throws for what `text` did not write.
    static PodOrder parse(std::string_view text);
    bool operator==(const PodOrder&) const = default;
};

}  // namespace imagebake
