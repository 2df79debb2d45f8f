#include "plan/answers.h"

#include "kubernetes/images.h"
#include "kubernetes/kubeadm.h"

namespace imagebake {
namespace {

std::optional<BakedKubernetes> known_of_kubernetes(const Goal& goal, const Survey& survey) {
    if (!survey.manifest) return std::nullopt;
    return still_known_of_kubeadm(goal.profile.kubernetes, survey.manifest->kubernetes, *survey.packages);
}

/// The program that this bake brings has the last word, be it among the profile's files or in a package.
std::optional<BakedKubernetes> ask_of_kubernetes(MountedDisk& disk, const Goal& goal, const Transaction& packages) {
    const auto& spec = goal.profile.kubernetes;
    if (!spec.version) return std::nullopt;
    for (const auto& file : goal.payload.files) {
        if (is_kubeadm_program(file.entry)) return ask_kubeadm(disk.guest, spec, file.entry.content, disk.run);
    }
    const auto program = kubeadm_in(packages, disk.run.scratch());
    if (auto known = known_of_kubernetes(goal, disk.survey); known && !program) return known;
    return ask_kubeadm(disk.guest, spec, program, disk.run);
}

std::vector<ContainerImage> images_for(const Goal& goal, const std::optional<BakedKubernetes>& kubernetes,
                                       const Survey& survey) {
    if (!kubernetes) return goal.payload.images;
    const auto baked = goal.extends_manifest ? survey.baked_images() : std::vector<BakedImage>();
    return with_kubeadm_images(goal.payload.images, goal.profile, *kubernetes, baked);
}

}  // namespace

Answers known_answers(const Goal& goal, const Survey& survey) {
    const auto kubernetes = known_of_kubernetes(goal, survey);
    return {.kubernetes = kubernetes, .images = images_for(goal, kubernetes, survey)};
}

PinnedImages read_store(MountedDisk& disk) {
    if (disk.survey.baked_images().empty()) return {};
    const Step step(disk.run, "Read containerd's store");
    return read_pinned_images(disk.guest);
}

Answers complete_answers(MountedDisk& disk, const Goal& goal, const std::optional<PackageAnswer>& packages,
                         const ImageSupply& supply, const PinnedImages& store) {
    const auto kubernetes = ask_of_kubernetes(disk, goal, packages ? packages->transaction : Transaction());
    return {.packages = packages ? std::optional(packages->transaction) : std::nullopt,
            .latest_kernel = packages ? packages->latest_kernel : std::nullopt,
            .kubernetes = kubernetes,
            .images = supply.looked_up(images_for(goal, kubernetes, disk.survey), store)};
}

}  // namespace imagebake
