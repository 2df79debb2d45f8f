#pragma once

#include "checks/on_node/kernel.h"
#include "checks/on_node/node_checks.h"
#include "kubernetes/on_node/live_runtime.h"
#include "manifest/own_manifest.h"
#include "system/scene.h"

namespace imagebake::on_node {

/// This machine as each check gets it, with what more than one of them needs read only once.
class RunningNode {
public:
    RunningNode(const LiveSystem& machine, const OwnManifest& baked, KernelRelease release);

    /// nft's list of every chain.
    const Json& chains();
    const SysctlFiles& sysctls();
    const Scene& scene();
    ModuleProof prove(const Kernel& kernel, const ModuleName& name);
    [[nodiscard]] bool is_loaded(const ModuleName& name) const;
    /// Loaded or built in, under its own name or as an alias.
    bool is_in_kernel(const ModuleName& name);

    const LiveSystem& system;
    const GuestReader& root;
    const Manifest& manifest;
    const BakedProfile& profile;
    const Kernel running;
    LiveRuntime runtime;
    Strings overrides;  // of the firewall, once that has been checked

private:
    ModulePolicy policy_for(const Kernel& kernel);

    Json chains_;
    std::optional<SysctlFiles> sysctls_;
    std::optional<Scene> scene_;
    std::map<KernelRelease, TextIndex> indexes_;
    std::map<Place, ModulePolicy> policies_;
};

}  // namespace imagebake::on_node
