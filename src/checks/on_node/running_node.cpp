#include "checks/on_node/running_node.h"

#include "checks/on_node/live.h"
#include "system/nft.h"

namespace imagebake::on_node {

RunningNode::RunningNode(const LiveSystem& machine, const OwnManifest& baked, KernelRelease release)
    : system(machine),
      root(machine.files),
      manifest(baked.manifest),
      profile(baked.profile),
      running{.release = std::move(release),
              .is_default = false,
              .command_line = machine.read("/proc/cmdline"_guest).value_or(""),
              .entry = {"/proc/cmdline"}},
      runtime(machine, baked.manifest) {}

const Json& RunningNode::chains() {
    if (chains_.is_null()) chains_ = list_chains();
    return chains_;
}

const SysctlFiles& RunningNode::sysctls() { return sysctls_ ? *sysctls_ : sysctls_.emplace(read_sysctls(root)); }

const Scene& RunningNode::scene() { return scene_ ? *scene_ : scene_.emplace(live_scene(system, running, sysctls())); }

ModuleProof RunningNode::prove(const Kernel& kernel, const ModuleName& name) {
    auto& index = indexes_.try_emplace(kernel.release, root, kernel.release).first->second;
    if (!policies_.contains(kernel.entry)) policies_.emplace(kernel.entry, policy_for(kernel));
    return index.prove(policies_.at(kernel.entry), name);
}

bool RunningNode::is_loaded(const ModuleName& name) const {
    return system.exists("/sys/module"_guest / name.str() / "initstate");
}

bool RunningNode::is_in_kernel(const ModuleName& name) {
    if (is_loaded(name)) return true;
    const auto proof = prove(running, name);
    const auto loaded = [&](const ModuleName& module) { return is_loaded(module); };
    return proof.state == ModuleProof::State::built_in ||
           (!proof.modules.empty() && std::all_of(proof.modules.begin(), proof.modules.end(), loaded));
}

ModulePolicy RunningNode::policy_for(const Kernel& kernel) {
    auto policy = read_module_policy(root, kernel);
    const auto lock = live_sysctl(system, sysctls(), SysctlKey(modules_disabled));
    if (kernel.entry != running.entry || !lock || lock->value != "1") return policy;
    policy.lock = {.pattern = "*", .stops_dependents = true, .text = lock->key.str() + " = 1", .where = lock->where};
    policy.loaded_before_lock.clear();
    return policy;
}

}  // namespace imagebake::on_node
