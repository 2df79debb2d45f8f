#include "plan/obstacles.h"

#include <fmt/core.h>

#include "core/layout.h"

namespace imagebake {
namespace {

bool is_installed(const System& system, const ModulePackage& package) {
    return package.provides.empty() ? system.has_package(package.name)
                                    : (system.installed->find_installed(package.provides) != Match::none);
}

bool lacks(const Outlook& outlook, const std::string& package) {
    return !outlook.system.has_package(package) && !contains(outlook.substituted, package);
}

/// Without its companion, the module package stays behind when the kernel is updated.
std::optional<Problem> missing_companion(const Outlook& outlook) {
    if (!outlook.profile.module_package) return std::nullopt;
    const auto is_coming = [&](const std::string& name) {
        return std::any_of(outlook.expected.begin(), outlook.expected.end(), [&](const Install& install) {
            return install.request == name || install.package.name == name;
        });
    };
    for (const auto& kernel : outlook.system.kernels) {
        const auto package = outlook.profile.module_package->for_kernel(kernel.release);
        const bool is_there = is_installed(outlook.system, package) || is_coming(package.name);
        if (!is_there || package.companion.empty()) continue;
        if (outlook.system.has_package(package.companion) || is_coming(package.companion)) continue;
        return Problem{package.companion + " is not installed, so the node's next kernel update will come without " +
                           "the modules of " + package.name,
                       fmt::format("add packages: [{}] to the profile, or keep nodes from updating their kernels",
                                   package.companion)};
    }
    return std::nullopt;
}

/// The package that could mend a kernel, unless the profile names none or it is installed already.
std::optional<ModulePackage> package_for(const Profile& profile, const System& system, const Kernel& kernel) {
    if (!profile.module_package) return std::nullopt;
    const auto package = profile.module_package->for_kernel(kernel.release);
    if (is_installed(system, package)) return std::nullopt;
    return package;
}

Problem unmendable(const Outlook& outlook, const ModuleFinding& finding) {
    if (finding.proof.state == ModuleProof::State::blocked) {
        return {finding.describe(),
                "that is somebody's security decision, and imagebake does not override it. Have the line removed, "
                "or take the module out of the profile with 'drop:'",
                finding.proof.where};
    }
    const auto& index = outlook.system.module_indexes.at(finding.kernel.release);
    auto hint = finding.proof.modules.empty()
                    ? suggest(finding.module.what.str(),
                              texts(index.files, [](const auto& entry) { return entry.first.str(); }))
                    : "";
    if (hint.empty() || finding.module.why.author != Author::user) {
        hint =
            outlook.profile.module_package
                ? outlook.profile.module_package->for_kernel(finding.kernel.release).name +
                      " is installed, so reinstall it, or this kernel does not have the module"
                : "reinstall this kernel's package, or name the package that holds the module under 'modules.package'";
        if (!finding.kernel.is_default) hint += "; or pass --kernels default";
    }
    return {finding.describe(), hint, finding.module.why.where};
}

/// A package that the profile names may bring a module too, as out-of-tree drivers do.
bool awaits_packages(const Outlook& outlook) {
    const auto& wanted = outlook.profile.packages;
    return std::any_of(wanted.begin(), wanted.end(), [&](const auto& package) {
        return package.why.author == Author::user && lacks(outlook, package.what);
    });
}

}  // namespace

std::vector<PackageRequest> Outlook::requests() const {
    std::vector<PackageRequest> all;
    for (const auto& package : profile.packages) {
        if (lacks(*this, package.what)) all.push_back({package.what, package.why.reason});
    }
    for (const auto& kernel : system.kernels) {
        Strings missing;
        for (const auto& finding : after.failing_modules(scope)) {
            if (finding.kernel.release == kernel.release && finding.proof.state == ModuleProof::State::missing)
                missing.push_back(finding.module.what.str());
        }
        const auto package = package_for(profile, system, kernel);
        if (missing.empty() || !package) continue;
        all.push_back({package->name, fmt::format("kernel {} lacks {}", kernel.release.str(), join_some(missing)),
                       package->provides, package->companion});
    }
    return all;
}

std::vector<Problem> Outlook::obstacles() const {
    std::vector<Problem> problems;
    if (system.kernels.empty())
        problems.push_back(
            {"the image has no kernel that can boot", "give a whole bootable disk, not a container's root"});
    for (const auto& finding : after.failing_modules(scope)) {
        const bool mendable = finding.proof.state == ModuleProof::State::missing &&
                              (package_for(profile, system, finding.kernel) || awaits_packages(*this));
        if (!mendable) problems.push_back(unmendable(*this, finding));
    }
    for (const auto& sysctl : profile.sysctls) {
        const auto* winner = after.sysctls.winner(sysctl.key);
        if (winner == nullptr || same_sysctl_value(winner->value, sysctl.value)) continue;
        problems.push_back(
            {fmt::format("'{} = {}' is applied after {} and would undo its value {}", winner->key.str(), winner->value,
                         layout::sysctls, sysctl.value),
             fmt::format("remove the line, or replace the file from the profile: files: [{{path: {}, absent: true}}]",
                         winner->file.str()),
             winner->where});
    }
    for (const auto& firewall : before.firewalls) {
        if (!firewall.by_owner || profile.firewall.chosen_mode || !profile.masks(firewall.unit)) continue;
        problems.push_back(
            {fmt::format("{}, and masking {} would turn that firewall off", firewall.evidence, firewall.unit),
             "if that is meant, choose what replaces it with --firewall audit, enforce or none", firewall.where});
    }
    for (const auto& unit : profile.enable) {
        if (!after.units.at(unit.what).masked) continue;
        problems.push_back(
            {unit.what.str() + " is masked in the image",
             fmt::format("to unmask it, add files: [{{path: {}/{}, absent: true}}]", layout::units, unit.what.str()),
             unit.why.where});
    }
    return problems;
}

std::vector<Problem> Outlook::warnings() const {
    std::vector<Problem> all;
    if (const auto problem = missing_companion(*this)) all.push_back(*problem);
    const auto mode = profile.firewall.mode();
    for (const auto& firewall : before.firewalls) {
        if (mode == FirewallMode::enforce || !profile.masks(firewall.unit)) continue;
        all.push_back(
            {fmt::format("{}; it is masked now, and {}, so this host drops nothing", firewall.evidence,
                         mode == FirewallMode::audit ? "the new ruleset only audits" : "no ruleset replaces it"),
             "rely on the cloud's firewall, or bake with --firewall enforce"});
    }
    if (mode == FirewallMode::enforce && !contains(profile.components, "control-plane")) {
        all.push_back({"this image suits workers only: the API server's and etcd's ports are closed",
                       "for a control plane, add --with control-plane"});
    }
    for (const auto& line : after.sysctls.by_hand) {
        for (const auto& sysctl : profile.sysctls) {
            if (!line.key.same_setting(sysctl.key) || same_sysctl_value(line.value, sysctl.value)) continue;
            all.push_back({fmt::format("'{} = {}' is not read at boot, but 'sysctl --system' would undo ours with it",
                                       line.key.str(), line.value),
                           "remove the line", line.where});
        }
    }
    return all;
}

std::optional<Problem> reckless_enforcement(const Profile& profile) {
    const auto& flows = profile.firewall.allow;
    const bool has_own =
        std::any_of(flows.begin(), flows.end(), [](const Flow& flow) { return flow.why.author == Author::user; });
    if (profile.firewall.mode() != FirewallMode::enforce || !profile.cnis.empty() || has_own) return std::nullopt;
    return Problem{
        "enforcing with no CNI would drop the traffic between pods on different nodes",
        "name the CNI with --with ('imagebake profiles' lists them), or list its traffic under firewall.allow"};
}

}  // namespace imagebake
