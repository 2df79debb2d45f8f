#include "plan/node_packages.h"

namespace imagebake {

PackageNeeds with_node_packages(PackageNeeds needs, const Profile& profile, const Survey& survey) {
    if (!profile.kubernetes.version) return needs;
    const Strings of_makers{"kubelet", "kubeadm", "kubectl", "cri-tools", "kubernetes-cni", "containerd.io"};
    for (auto& request : needs.install) request.is_from_makers = contains(of_makers, request.name);

    const bool moves =
        survey.has_package("kubelet") && contains(texts(needs.install, std::mem_fn(&PackageRequest::name)), "kubelet");
    if (!moves) return needs;
    for (const auto& spec : needs.met) {
        const bool is_ours = spec.why.author == Author::shipped && spec.why.origin == kubernetes_origin;
        // One that is yet to be held was the image's own until now.
        if (!is_ours || spec.hold != true || contains(needs.hold, spec.name)) continue;
        for (auto* list : {&needs.unhold, &needs.refresh, &needs.hold}) list->push_back(spec.name);
    }
    return needs;
}

}  // namespace imagebake
