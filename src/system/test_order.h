#pragma once

#include <chrono>

#include "core/text.h"

namespace imagebake {

/// A command of the user's that must succeed on the booted node.
struct NodeTest {
    std::string name;
    std::string command{};
    std::chrono::seconds within{60};  // it is tried again until then

    [[nodiscard]] std::string finding_name() const { return "test-" + name; }
};

/// What `boot-test --node` asks of the verifier. It reaches the machine as a string of its firmware, so no disk holds
/// it, and only the machine's maker can give it.
struct TestOrder {
    bool runs_pod = false;
    bool has_all_images = false;  // that kubeadm lists
    std::string neighbour{};      // an IPv4 address that the ruleset lets reach kubelet; empty if there is none
    std::vector<NodeTest> tests{};

    /// The firmware's tables must stay under 64 KiB.
    static constexpr std::size_t longest_text = 48 * kib;
    static constexpr std::string_view mark = "imagebake-node-test: ";

    /// The name of the finding that comes last.
    [[nodiscard]] std::string last_finding() const;
    /// One line of ASCII.
    [[nodiscard]] std::string text() const;
    /// The order among the firmware's tables, if there is one.
    static std::optional<TestOrder> find_in(std::string_view tables);
};

/// The findings of the test's own stages, in their order.
namespace stage_name {
inline constexpr std::string_view runtime = "node-runtime";
inline constexpr std::string_view preflight = "node-preflight";
inline constexpr std::string_view kubelet = "node-kubelet";
inline constexpr std::string_view pod = "node-pod";
inline constexpr std::string_view address = "node-pod-address";
inline constexpr std::string_view network = "node-pod-network";
}  // namespace stage_name

/// The test's own network, in the range that is set aside for such use.
namespace test_address {
inline constexpr std::string_view node = "198.18.0.1";
inline constexpr std::string_view neighbour = "198.18.0.2";  // unless the ruleset calls for another
inline constexpr std::string_view pods = "198.19.0.0/24";
}  // namespace test_address

/// The verifier prints this on the console before the name of each stage that it starts.
inline constexpr std::string_view stage_mark = "imagebake-stage: ";

}  // namespace imagebake
