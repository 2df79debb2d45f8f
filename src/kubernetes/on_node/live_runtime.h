#pragma once

#include "core/finding.h"
#include "kubernetes/on_node/runtime.h"
#include "manifest/manifest.h"
#include "system/live_system.h"

namespace imagebake {

/// The container runtime of this machine, with what more than one check needs asked only once.
class LiveRuntime {
public:
    LiveRuntime(const LiveSystem& system, const Manifest& manifest) : system_(system), manifest_(manifest) {}

    [[nodiscard]] Finding check_runtime();
    [[nodiscard]] Finding check_cgroup_driver();
    [[nodiscard]] Finding check_versions();
    [[nodiscard]] Finding check_pinned_images();

private:
    enum class Daemon { running, starting, down };

    const RuntimeState& state();
    Daemon daemon();
    [[nodiscard]] std::string ask(const Strings& command) const;

    const LiveSystem& system_;
    const Manifest& manifest_;
    std::optional<RuntimeState> state_;
    std::optional<Daemon> daemon_;
};

}  // namespace imagebake
