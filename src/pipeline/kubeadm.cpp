#include "pipeline/kubeadm.h"

#include <fmt/core.h>

#include "guest/guest_script.h"
#include "host/log.h"
#include "packages/package_file.h"
#include "plan/runtime.h"

namespace imagebake {
namespace {

bool is_kubeadm(const Install& install) { return install.package.name == "kubeadm"; }

/// The program, if this bake brings it: among the profile's files, or in a package.
std::optional<Content> coming_kubeadm(const Goal& goal, const Transaction& packages, const Scratch& scratch) {
    for (const auto& file : goal.payload.files) {
        const auto& entry = file.entry;
        if (entry.path.name() == "kubeadm" && entry.is_program() && entry.content.is_at_hand()) return entry.content;
    }
    const auto install = std::find_if(packages.installs.begin(), packages.installs.end(), is_kubeadm);
    if (install == packages.installs.end()) return std::nullopt;
    auto program = file_in_package(install->file, "/usr/bin/kubeadm"_guest, scratch);
    if (!program) throw unmet(install->package.str() + " holds no /usr/bin/kubeadm");
    return program;
}

BakedKubernetes ask_kubeadm(Guest& guest, const std::optional<Content>& program, const std::string& registry) {
    const log::Step step("Ask kubeadm for its images");
    GuestScript script{.tool = "kubeadm",
                       .job = "list its images",
                       .text = R"(PATH=$PWD:$PATH
echo imagebake >/proc/sys/kernel/hostname  # kubeadm wants a valid one, and this namespace is its own
release=$(kubeadm version --output short)
echo "release $release"
images=$(kubeadm config images list --kubernetes-version "$release" ${registry:+--image-repository "$registry"})
for image in $images; do echo "image $image"; done)",
                       .environment = {{"registry", registry}}};
    if (program) script.inputs.emplace("kubeadm", *program);

    BakedKubernetes answer{.release = "", .registry = registry};
    for (const auto& line : lines(run_script(guest, script, std::chrono::minutes(10)))) {
        const auto [kind, value] = cut(line, ' ').value_or(Halves{});
        if (kind == "release") answer.release = release_in(value);
        if (const auto image = kind == "image" ? ImageReference::parse(value) : std::nullopt)
            answer.images.push_back(*image);
    }
    if (!KubernetesVersion::parse(answer.release) || answer.pause_image().empty())
        throw unmet("kubeadm names no release or no pause image", "-v shows what it said");
    return answer;
}

}  // namespace

bool brings_kubeadm(const Goal& goal, const Transaction& packages) {
    return goal.profile.kubernetes.version &&
           std::any_of(packages.installs.begin(), packages.installs.end(), is_kubeadm);
}

void consult_kubeadm(Image& image, Goal& goal, const Transaction& packages) {
    const auto& spec = goal.profile.kubernetes;
    if (!spec.version) return;
    const auto program = coming_kubeadm(goal, packages, image.scratch);
    if (goal.kubernetes && !program) return;
    goal.kubernetes = ask_kubeadm(image.guest, program, spec.registry.what);
    goal.kubernetes->containerd = spec.containerd;
    if (!spec.version->what.fits(goal.kubernetes->release)) {
        throw unmet(fmt::format("kubeadm is {}, not {}", goal.kubernetes->release, spec.version->what.str()),
                    "let 'kubernetes' choose its package, or name that version there");
    }
    want_kubeadm_images(goal, image.survey.manifest);
}

}  // namespace imagebake
