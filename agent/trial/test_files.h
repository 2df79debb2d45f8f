#pragma once

#include "trial/on_node/pod_order.h"

namespace imagebake::agent {

// What the node test hands to kubeadm, kubelet and the CNI.

inline constexpr std::uint16_t test_pod_port = 8080;
inline constexpr std::string_view test_pod_greeting = "imagebake's test pod\n";
inline constexpr std::uint16_t kubelet_read_only_port = 10255;

[[nodiscard]] std::string kubeadm_test_config(const PodOrder& order);
/// A drop-in that has kubelet do without an API server, and otherwise leaves it as kubeadm sets it up.
[[nodiscard]] std::string standalone_kubelet_unit();
[[nodiscard]] std::string test_network_config();
/// The pause image, with this very program mounted into it as its server.
[[nodiscard]] std::string test_pod_manifest(const PodOrder& order);

}  // namespace imagebake::agent
