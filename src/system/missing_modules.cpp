#include "system/missing_modules.h"

#include <fmt/core.h>

namespace imagebake {

std::string way_past_lock(const std::vector<MissingModule>& missing) {
    Strings names;
    for (const auto& one : missing) {
        if (one.is_locked_out() && !contains(names, one.module.what.str())) names.push_back(one.module.what.str());
    }
    return fmt::format(
        "that is somebody's security decision. Have it removed; or, if a sysctl file has it, load the modules before "
        "it "
        "takes effect: modules: {{load: [{}]}}",
        join(names));
}

std::vector<MissingModule> WantedModules::missing_from(const Kernel& kernel) const {
    std::vector<MissingModule> missing;
    for (const auto& module : modules) {
        const auto proof = prove(kernel, module.what);
        if (!proof.holds()) missing.push_back({.kernel = kernel, .module = module, .proof = proof});
    }
    return missing;
}

Finding WantedModules::describe(const std::vector<MissingModule>& missing, std::string fine, Outcome severity) const {
    std::map<std::pair<std::string, std::string>, Strings> groups;
    Strings remedies;
    for (const auto& one : missing) {
        const auto cause = one.proof.detail + (one.proof.where.empty() ? "" : " at " + one.proof.where.str());
        groups[{one.kernel.release.str(), cause + ": " + one.module.why.reason}].push_back(one.module.what.str());
        auto remedy =
            one.is_blocked() ? "have the line at " + one.proof.where.str() + " removed" : how_to_install(one.kernel);
        if (one.is_locked_out()) remedy = way_past_lock(missing);
        if (!contains(remedies, remedy)) remedies.push_back(remedy);
    }
    const auto faults = texts(groups, [](const auto& group) {
        return fmt::format("kernel {}: {} {}", group.first.first, join(group.second), group.first.second);
    });
    return finding_of(faults, std::move(fine), join(remedies, "; "), severity);
}

Finding WantedModules::check_next_kernel(const std::vector<Kernel>& kernels) const {
    const auto next = std::find_if(kernels.begin(), kernels.end(), std::mem_fn(&Kernel::is_default));
    if (next == kernels.end()) return {Outcome::warn, "could not check: no kernel was found in /boot"};
    const auto missing = missing_from(*next);
    auto finding = describe(missing, next->release.str() + " boots next and has the modules", Outcome::warn);
    if (!missing.empty()) {
        const auto names = texts(missing, [](const MissingModule& one) { return one.module.what.str(); });
        finding.detail = fmt::format("{} boots next and lacks {}", next->release.str(), join_some(names));
    }
    return finding;
}

}  // namespace imagebake
