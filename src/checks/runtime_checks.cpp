// What makes an image a whole node. Its own programs are asked, so these wait for an image that is mounted.
#include "kubernetes/on_node/runtime_checks.h"

#include "checks/checks.h"
#include "kubernetes/store.h"

namespace imagebake {

const RuntimeState& runtime_of(const Case& image) {
    if (image.runtime) return *image.runtime;
    const auto answers = image.view.mounted->run({.arguments = {"/bin/sh", "-c", runtime_questions()}});
    if (!answers.succeeded()) throw unmet("the image's shell failed: " + last_lines(answers.output, 3));
    return image.runtime.emplace(parse_runtime_state(answers.output));
}

Finding check_runtime(const Case& image) {
    const auto& state = runtime_of(image);
    return weigh(runtime_faults(state, image.files), runtime_summary(state));
}

Finding check_cgroup_driver(const Case& image) { return judge_cgroup_drivers(runtime_of(image), image.files); }

Finding check_versions(const Case& image) {
    const auto& spec = image.goal.profile.kubernetes;
    const auto wanted = spec.version.value_or(Wanted<KubernetesVersion>{}).what;
    return judge_versions(runtime_of(image), wanted, spec.containerd, Outcome::fail);
}

Finding check_pinned_images(const Case& image) {
    const auto& goal = image.goal;
    if (goal.profile.kubernetes.version && !goal.kubernetes)
        return {.outcome = Outcome::fail, .detail = "kubeadm's images have not been baked in", .remedy = bake_it};
    std::vector<BakedImage> wanted;
    for (const auto& one : goal.payload.images) wanted.push_back(one.record);
    auto faults = pinned_image_faults(read_pinned_images(*image.view.mounted), wanted, "", Outcome::fail);
    if (const auto& baked = goal.kubernetes) {
        const auto& state = runtime_of(image);
        append(faults, sandbox_faults(state, image.files, *baked, Outcome::fail));
        if (!state.kubeadm.empty() && state.kubeadm != baked->release) {
            faults.push_back(
                {.problem = {"they are those of kubeadm " + baked->release + ", and it is now " + state.kubeadm,
                             "let 'kubernetes' choose its version, not a hook"},
                 .severity = Outcome::fail});
        }
    }
    return weigh(faults, count_of(wanted.size(), "image") + " in containerd's store, pinned");
}

}  // namespace imagebake
