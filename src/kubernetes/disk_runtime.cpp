#include "kubernetes/disk_runtime.h"

#include "kubernetes/on_node/runtime_checks.h"
#include "kubernetes/store.h"

namespace imagebake {

const RuntimeState& DiskRuntime::state() {
    if (state_) return *state_;
    const auto answers = guest_.run({.arguments = {"/bin/sh", "-c", runtime_questions()}});
    if (!answers.succeeded()) throw unmet("the image's shell failed: " + last_lines(answers.output, 3));
    return state_.emplace(parse_runtime_state(answers.output));
}

Finding DiskRuntime::check_runtime() { return weigh(runtime_faults(state(), guest_), runtime_summary(state())); }

Finding DiskRuntime::check_cgroup_driver() { return judge_cgroup_drivers(state(), guest_); }

Finding DiskRuntime::check_versions(const KubernetesSpec& spec) {
    const auto wanted = spec.version.value_or(Wanted<KubernetesVersion>{}).what;
    return judge_versions(state(), wanted, spec.containerd, Outcome::fail);
}

Finding DiskRuntime::check_pinned_images(const KubernetesSpec& spec, const std::optional<BakedKubernetes>& baked,
                                         const std::vector<BakedImage>& wanted) {
    if (spec.version && !baked)
        return {.outcome = Outcome::fail,
                .detail = "kubeadm's images have not been baked in",
                .remedy = "run 'imagebake apply'"};
    auto faults = pinned_image_faults(read_pinned_images(guest_), wanted, "", Outcome::fail);
    if (baked) {
        append(faults, sandbox_faults(state(), guest_, *baked, Outcome::fail));
        const auto& kubeadm = state().kubeadm;
        if (!kubeadm.empty() && kubeadm != baked->release) {
            faults.push_back({.problem = {"they are those of kubeadm " + baked->release + ", and it is now " + kubeadm,
                                          "let 'kubernetes' choose its version, not a hook"},
                              .severity = Outcome::fail});
        }
    }
    return weigh(faults, pinned_images_summary(wanted));
}

}  // namespace imagebake
