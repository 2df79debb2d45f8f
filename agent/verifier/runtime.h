#pragma once

#include "core/finding.h"
#include "kubernetes/on_node/runtime.h"
#include "verifier/expectations.h"

namespace imagebake::verifier {

/// The container runtime of this machine, with what more than one check needs asked only once.
class LiveRuntime {
public:
    LiveRuntime(const GuestReader& root, const Expectations& expected) : root_(root), expected_(expected) {}

    [[nodiscard]] Finding check_runtime();
    [[nodiscard]] Finding check_cgroup_driver();
    [[nodiscard]] Finding check_versions();
    [[nodiscard]] Finding check_pinned_images();

private:
    enum class Daemon { running, starting, down };

    const RuntimeState& state();
    Daemon daemon();

    const GuestReader& root_;
    const Expectations& expected_;
    std::optional<RuntimeState> state_;
    std::optional<Daemon> daemon_;
};

}  // namespace imagebake::verifier
