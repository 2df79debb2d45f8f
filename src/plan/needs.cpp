#include "plan/needs.h"

#include <fmt/core.h>

#include "packages/package_manager.h"

namespace imagebake {
namespace {

KernelChange kernel_change(const Survey& survey, const Goal& goal, const Answers& answers) {
    KernelChange change{.wanted = wanted_kernel(survey, goal, answers)};
    if (const auto* current = default_kernel(survey.kernels)) change.current = current->release;
    const auto first = change.wanted ? change.wanted : change.current;
    std::size_t staying = 1;
    for (const auto& kernel : survey.kernels) {
        if (kernel.release != first && ++staying > goal.profile.kernel.keep.value_or(all_kernels))
            change.removed.push_back(kernel.release);
    }
    return change;
}

void add_holds(const GuestReader& image, const Survey& survey, const Profile& profile, PackageNeeds& needs) {
    const auto held = survey.packages->held();
    auto unwanted = survey.manifest ? survey.manifest->held : Strings();
    for (const auto& spec : profile.packages) {
        if (!spec.hold) continue;
        std::erase(unwanted, spec.name);
        const bool is_held = held.contains(spec.name);
        if (*spec.hold && is_held && is_satisfied(survey, spec)) continue;
        if (is_held) needs.unhold.push_back(spec.name);
        if (*spec.hold) needs.hold.push_back(spec.name);
    }
    std::erase_if(unwanted, [&](const std::string& name) { return !held.contains(name); });
    append(needs.unhold, unwanted);
    if (needs.hold.empty()) return;
    if (const auto tool = package_manager(survey.database.format).needed_for_holds(image))
        needs.install.push_back(*tool);
}

std::vector<PackageRequest> module_packages(const GuestReader& image, const Survey& survey, const Goal& goal,
                                            const KernelChange& change) {
    const auto& pattern = goal.profile.module_package;
    if (!pattern) return {};
    std::vector<PackageRequest> requests;
    const auto modules = wanted_modules(image, survey, goal.profile);
    for (const auto& kernel : survey.kernels) {
        // A new kernel is taken to lack what the default one lacks.
        std::vector<KernelRelease> releases;
        const bool will_be_default = change.wanted ? kernel.release == change.wanted : kernel.is_default;
        if ((will_be_default || goal.kernels == KernelScope::all) && !contains(change.removed, kernel.release))
            releases.push_back(kernel.release);
        if (kernel.is_default && change.wanted && find_kernel(survey, *change.wanted) == nullptr)
            releases.push_back(*change.wanted);
        if (releases.empty() || is_installed(survey, pattern->for_kernel(kernel.release))) continue;

        auto missing = modules.missing_from(kernel);
        std::erase_if(missing, std::mem_fn(&MissingModule::is_blocked));
        if (missing.empty()) continue;
        const auto names = texts(missing, [](const MissingModule& one) { return one.module.what.str(); });
        for (const auto& release : releases) {
            const auto package = module_package_of(goal.profile, release);
            if (!package) continue;
            requests.push_back({.name = package->name,
                                .reason = fmt::format("kernel {} lacks {}", release.str(), join_some(names)),
                                .provides = package->provides,
                                .companion = package->companion,
                                .is_for_kernel = true});
        }
    }
    return requests;
}

}  // namespace

std::optional<ModulePackage> module_package_of(const Profile& profile, const KernelRelease& release) {
    if (!profile.module_package || release.lacks_package(profile.module_package->name)) return std::nullopt;
    return profile.module_package->for_kernel(release);
}

WantedModules wanted_modules(const GuestReader& image, const Survey& survey, const Profile& profile) {
    const auto policies = std::make_shared<std::map<KernelRelease, ModulePolicy>>();
    const auto prove = [&image, &survey, policies](const Kernel& kernel, const ModuleName& name) {
        if (!policies->contains(kernel.release)) policies->emplace(kernel.release, read_module_policy(image, kernel));
        return prove_module(image, kernel.release, survey.modules_of(kernel), policies->at(kernel.release), name);
    };
    const auto how_to_install = [&profile](const Kernel& kernel) -> std::string {
        const auto package = module_package_of(profile, kernel.release);
        if (!package) return "install the package that holds the modules";
        return "run 'imagebake apply', which installs " + package->name;
    };
    return {.modules = profile.modules(), .prove = prove, .how_to_install = how_to_install};
}

bool is_installed(const Survey& survey, const ModulePackage& package) {
    if (package.provides.empty()) return survey.has_package(package.name);
    return survey.packages->find_installed(package.provides) != Match::none;
}

bool is_satisfied(const Survey& survey, const PackageSpec& package) {
    const auto match = survey.packages->find_installed(package.name, package.version);
    if (package.absent) return match != Match::named;
    const bool may_substitute = survey.manifest && contains(survey.manifest->substituted, package.name);
    return match == Match::named || (match == Match::provided && may_substitute);
}

std::optional<KernelRelease> wanted_kernel(const Survey& survey, const Goal& goal, const Answers& answers) {
    const auto choice = goal.profile.kernel.choice.value_or(KernelChoice{});
    if (choice.kind == KernelChoice::Kind::release) return choice.release;
    const auto* current = default_kernel(survey.kernels);
    if (choice.kind == KernelChoice::Kind::keep || current == nullptr) return std::nullopt;
    const auto is_alike = [&](const Kernel& kernel) { return kernel.release.flavour() == current->release.flavour(); };
    return answers.latest_kernel.value_or(
        std::find_if(survey.kernels.begin(), survey.kernels.end(), is_alike)->release);
}

const Kernel* find_kernel(const Survey& survey, const KernelRelease& release) {
    const auto is_it = [&](const Kernel& kernel) { return kernel.release == release; };
    const auto found = std::find_if(survey.kernels.begin(), survey.kernels.end(), is_it);
    return found == survey.kernels.end() ? nullptr : &*found;
}

PackageNeeds needed_packages(const GuestReader& image, const Survey& survey, const Goal& goal, const Answers& answers) {
    PackageNeeds needs{.upgrade = goal.profile.upgrade.value_or(Upgrade::none),
                       .kernels = kernel_change(survey, goal, answers)};
    for (const auto& spec : goal.profile.packages) {
        if (is_satisfied(survey, spec)) {
            needs.met.push_back(spec);
        } else {
            (spec.absent ? needs.remove : needs.install)
                .push_back({.name = spec.name, .reason = spec.why.reason, .version = spec.version});
        }
    }
    add_holds(image, survey, goal.profile, needs);
    append(needs.install, module_packages(image, survey, goal, needs.kernels));
    return needs;
}

}  // namespace imagebake
