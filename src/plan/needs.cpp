#include "plan/needs.h"

#include <fmt/core.h>

namespace imagebake {

WantedModules wanted_modules(const GuestReader& image, const Survey& survey, const Profile& profile) {
    const auto policies = std::make_shared<std::map<KernelRelease, ModulePolicy>>();
    const auto prove = [&image, &survey, policies](const Kernel& kernel, const ModuleName& name) {
        if (!policies->contains(kernel.release)) policies->emplace(kernel.release, read_module_policy(image, kernel));
        return prove_module(image, kernel.release, survey.modules_of(kernel), policies->at(kernel.release), name);
    };
    const auto how_to_install = [&profile](const Kernel& kernel) -> std::string {
        if (!profile.module_package) return "install the package that holds the modules";
        return "run 'imagebake apply', which installs " + profile.module_package->for_kernel(kernel.release).name;
    };
    return {.modules = profile.modules(), .prove = prove, .how_to_install = how_to_install};
}

bool is_installed(const Survey& survey, const ModulePackage& package) {
    if (package.provides.empty()) return survey.has_package(package.name);
    return survey.packages->find_installed(package.provides) != Match::none;
}

bool is_satisfied(const Survey& survey, const std::string& package) {
    const auto match = survey.packages->find_installed(package);
    const bool may_substitute = survey.manifest && contains(survey.manifest->substituted, package);
    return match == Match::named || (match == Match::provided && may_substitute);
}

std::vector<PackageRequest> needed_packages(const GuestReader& image, const Survey& survey, const Goal& goal) {
    const auto& profile = goal.profile;
    std::vector<PackageRequest> requests;
    for (const auto& [name, why] : profile.packages) {
        if (!is_satisfied(survey, name)) requests.push_back({name, why.reason});
    }
    if (!profile.module_package) return requests;
    const auto modules = wanted_modules(image, survey, profile);
    for (const auto& kernel : survey.kernels) {
        const auto package = profile.module_package->for_kernel(kernel.release);
        if (!kernel.is_in(goal.kernels) || is_installed(survey, package)) continue;
        auto missing = modules.missing_from(kernel);
        std::erase_if(missing, std::mem_fn(&MissingModule::is_blocked));
        if (missing.empty()) continue;
        const auto names = texts(missing, [](const MissingModule& one) { return one.module.what.str(); });
        requests.push_back({.name = package.name,
                            .reason = fmt::format("kernel {} lacks {}", kernel.release.str(), join_some(names)),
                            .provides = package.provides,
                            .companion = package.companion});
    }
    return requests;
}

}  // namespace imagebake
