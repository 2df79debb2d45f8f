#include "kubernetes/kubeadm.h"

#include "guest/guest_script.h"
#include "packages/package_file.h"

namespace imagebake {
namespace {

bool is_kubeadm(const Install& install) { return install.package.name == "kubeadm"; }

BakedKubernetes list_images(Guest& guest, const std::optional<Content>& program, const std::string& registry,
                            Run& run) {
    const Step step(run, "Ask kubeadm for its images");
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

std::optional<BakedKubernetes> still_known_of_kubeadm(const KubernetesSpec& spec, std::optional<BakedKubernetes> baked,
                                                      const Catalogue& image) {
    if (!baked || !spec.version || !spec.version->what.fits(baked->release) || baked->registry != spec.registry.what)
        return std::nullopt;
    const bool is_packaged = image.find_installed("kubeadm") == Match::named;
    if (is_packaged && image.find_installed("kubeadm", baked->release) != Match::named) return std::nullopt;
    baked->containerd = spec.containerd;
    return baked;
}

bool is_kubeadm_program(const Entry& file) {
    return file.path.name() == "kubeadm" && file.is_program() && file.content.is_at_hand();
}

bool brings_kubeadm(const Transaction& packages) {
    return std::any_of(packages.installs.begin(), packages.installs.end(), is_kubeadm);
}

std::optional<Content> kubeadm_in(const Transaction& packages, const Scratch& scratch) {
    const auto install = std::find_if(packages.installs.begin(), packages.installs.end(), is_kubeadm);
    if (install == packages.installs.end()) return std::nullopt;
    auto program = file_in_package(install->file, "/usr/bin/kubeadm"_guest, scratch);
    if (!program) throw unmet(install->package.str() + " holds no /usr/bin/kubeadm");
    return program;
}

BakedKubernetes ask_kubeadm(Guest& guest, const KubernetesSpec& spec, const std::optional<Content>& program, Run& run) {
    auto answer = list_images(guest, program, spec.registry.what, run);
    answer.containerd = spec.containerd;
    if (spec.version && !spec.version->what.fits(answer.release)) {
        throw unmet(fmt::format("kubeadm is {}, not {}", answer.release, spec.version->what.str()),
                    "let 'kubernetes' choose its package, or name that version there");
    }
    return answer;
}

}  // namespace imagebake
