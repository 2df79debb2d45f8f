#include "kubernetes/packages.h"

namespace imagebake {

PackageNeeds with_node_packages(PackageNeeds needs, const Profile& profile, const Catalogue& image) {
    if (!profile.kubernetes.version) return needs;
    const Strings of_makers{"kubelet", "kubeadm", "kubectl", "cri-tools", "kubernetes-cni", "containerd.io"};
    for (auto& request : needs.install) request.is_from_makers = contains(of_makers, request.name);

    const bool moves = image.find_installed("kubelet") == Match::named &&
                       contains(texts(needs.install, std::mem_fn(&PackageRequest::name)), "kubelet");
    if (!moves) return needs;
    for (const auto& spec : needs.met) {
        const bool is_ours = spec.why.is_from(Origin::Kind::kubernetes);
        // One that is yet to be held was the image's own until now.
        if (!is_ours || spec.hold != true || contains(needs.hold, spec.name)) continue;
        for (auto* list : {&needs.unhold, &needs.refresh, &needs.hold}) list->push_back(spec.name);
    }
    return needs;
}

Profile without_idle_repositories(Profile profile, const PackageNeeds& needs) {
    const auto may_move = [&](const PackageSpec& spec) {
        return spec.hold == false || contains(needs.hold, spec.name);
    };
    if (std::none_of(profile.packages.begin(), profile.packages.end(), may_move))
        std::erase_if(profile.repositories,
                      [](const auto& spec) { return spec.why.is_from(Origin::Kind::kubernetes); });
    return profile;
}

}  // namespace imagebake
