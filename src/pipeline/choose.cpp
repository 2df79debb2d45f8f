#include "pipeline/choose.h"

#include <fmt/core.h>

#include "host/locations.h"
#include "host/log.h"
#include "pipeline/payload.h"
#include "plan/cautions.h"
#include "plan/runtime.h"

namespace imagebake {
namespace {

void refuse_reckless(const Profile& profile) {
    if (const auto problems = reckless_enforcement(profile); !problems.empty())
        throw Error(ExitStatus::bad_input, problems);
}

struct ChosenProfile {
    Profile profile;
    std::string evidence;
};

ChosenProfile choose_profile(const ProfileChoice& choice, const Survey& survey, const ProfileLibrary& library) {
    if (choice.profile.empty() && survey.manifest)
        return {library.resolve_baked(choice, survey.manifest->name, survey.manifest->profile),
                "from the image's manifest"};
    if (!library.needs_detection(choice)) return {library.resolve(choice), "as asked"};
    const auto detected =
        library.detect(survey.os_release, texts(survey.packages->installed(), std::mem_fn(&Package::name)));
    const auto parent = choice.profile.empty() ? "" : "on top of " + detected.name + ", ";
    return {library.resolve(choice, detected.name), parent + "detected by " + detected.evidence};
}

void require_suitable(const Profile& profile, const Survey& survey) {
    if (profile.suits(survey.os_release)) return;
    const auto fields =
        texts(profile.applies_to, [](const auto& field) { return field.first + " " + join(field.second, " or "); });
    throw bad_input(fmt::format("profile {} is for another distribution ({}), and this image is {}", profile.name,
                                join(fields), survey.pretty_name()),
                    "leave out --profile, or 'extends:' in your own, to have it detected");
}

/// What kubeadm told an earlier bake, if the question is still the same.
std::optional<BakedKubernetes> known_of_kubeadm(const KubernetesSpec& spec, const Survey& survey) {
    auto known = survey.manifest ? survey.manifest->kubernetes : std::nullopt;
    if (!known || !spec.version || !spec.version->what.fits(known->release) || known->registry != spec.registry.what)
        return std::nullopt;
    if (survey.has_package("kubeadm") && survey.packages->find_installed("kubeadm", known->release) != Match::named)
        return std::nullopt;
    known->containerd = spec.containerd;
    return known;
}

}  // namespace

ProfileLibrary shipped_profiles() { return ProfileLibrary(data_directory() / "profiles"); }

void require_sound_choice(const ProfileChoice& choice) {
    const auto provisional = shipped_profiles().check(choice);
    // Without a profile, the image's manifest may yet name the CNI.
    if (!choice.profile.empty()) refuse_reckless(provisional);
}

Goal choose_goal(const GoalRequest& request, const Survey& survey, const Scratch& scratch,
                 const ProfileLibrary& library) {
    const auto& manifest = survey.manifest;
    const auto [profile, evidence] = choose_profile(request.choice, survey, library);
    log::info(fmt::format("{}, {}, {}", survey.pretty_name(), name_of(survey.arch),
                          count_of(survey.kernels.size(), "kernel")));
    log::info(fmt::format("profile {}{} ({})", profile.name,
                          profile.components.empty() ? "" : " with " + join(profile.components), evidence));
    require_suitable(profile, survey);

    const bool extends_manifest = request.choice.profile.empty() && manifest;
    if (!extends_manifest || !manifest->enforces()) refuse_reckless(profile);

    auto payload = gather_payload(profile, survey.arch, request.offline, scratch);
    if (extends_manifest) carry_over(*manifest, profile, payload);
    const auto* kernel = default_kernel(survey.kernels);
    Goal goal{.profile = profile,
              .payload = std::move(payload),
              .kernels = request.kernels.value_or(manifest ? manifest->kernels : KernelScope::all),
              .extends_manifest = extends_manifest,
              .first_arguments = split_arguments(kernel == nullptr ? "" : kernel->command_line),
              .kubernetes = known_of_kubeadm(profile.kubernetes, survey)};
    want_kubeadm_images(goal, manifest);
    return goal;
}

Profile profile_for(const ProfileChoice& choice, const Survey& survey) {
    return choose_profile(choice, survey, shipped_profiles()).profile;
}

DiskBus choose_disk_bus(const Survey& survey, InitramfsReader& initramfs, const BootOptions& options) {
    if (options.bus) return *options.bus;
    std::vector<ModuleName> cloud_drivers;
    if (survey.manifest) {
        const auto profile = shipped_profiles().resolve_baked({}, survey.manifest->name, survey.manifest->profile);
        for (const auto& driver : profile.initramfs) cloud_drivers.push_back(driver.what);
    }
    return choose_bus(cloud_drivers, [&](const ModuleName& driver) {
        return std::any_of(survey.kernels.begin(), survey.kernels.end(), [&](const Kernel& kernel) {
            return kernel.is_default && has_early_driver(kernel, survey.modules_of(kernel), initramfs, driver);
        });
    });
}

}  // namespace imagebake
