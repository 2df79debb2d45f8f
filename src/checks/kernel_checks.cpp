// Modules and sysctls.
#include <fmt/core.h>

#include "checks/both_sides.h"
#include "checks/case.h"
#include "core/layout.h"
#include "plan/needs.h"

namespace imagebake {
namespace {

/// The kernel's module package may bring it. So may a package that the user names, as out-of-tree drivers do.
bool may_yet_come(const Case& image, const MissingModule& missing) {
    const auto& profile = image.goal.profile;
    const auto coming = texts(image.view.coming.requests, std::mem_fn(&PackageRequest::name));
    const auto is_coming = [&](const auto& package) {
        return package.why.author == Author::user && contains(coming, package.name);
    };
    if (missing.is_blocked()) return missing.is_locked_out() && image.view.coming.hooks;
    if (profile.module_package && contains(coming, profile.module_package->for_kernel(missing.kernel.release).name))
        return true;
    return std::any_of(profile.packages.begin(), profile.packages.end(), is_coming);
}

/// For a module that no package is going to bring.
std::string hint_for(const Case& image, const MissingModule& missing) {
    if (missing.is_blocked()) {
        const auto* const lift = missing.proof.where == missing.kernel.entry
                                     ? R"(Lift it with kernel: {arguments: {remove: ["*blacklist=*"]}}, )"
                                     : "Have the line removed, ";
        return fmt::format(
            "that is somebody's security decision, and imagebake does not override it. {}or take the "
            "module out of the profile with 'drop:'",
            lift);
    }
    if (missing.proof.modules.empty() && missing.module.why.author == Author::user) {
        const auto known =
            texts(image.survey.modules_of(missing.kernel).files, [](const auto& entry) { return entry.first.str(); });
        if (auto nearest = suggest(missing.module.what.str(), known); !nearest.empty()) return nearest;
    }
    const auto package = module_package_of(image.goal.profile, missing.kernel.release);
    const auto hint =
        package ? package->name + " is installed, so reinstall it, or this kernel does not have the module"
                : "reinstall this kernel's package, or name the package that holds the module under 'modules.package'";
    return missing.kernel.is_default ? hint : hint + "; or pass --kernels default";
}

Problem cause_of(const Case& image, const MissingModule& missing) {
    const auto& [kernel, module, proof] = missing;
    return {.message = fmt::format("kernel {}: module {} {} ({})", kernel.release.str(), module.what.str(),
                                   proof.detail, module.why.reason),
            .hint = hint_for(image, missing),
            .where = missing.is_blocked() ? proof.where : module.why.where};
}

/// Why these will not be in the default kernel after boot.
Strings loading_faults(const Case& image, const std::vector<Wanted<ModuleName>>& modules) {
    const auto wanted = wanted_modules(image.files, image.survey, image.goal.profile);
    const auto listed = modules_loaded_at_boot(image.files);
    Strings faults;
    for (const auto& kernel : image.survey.kernels) {
        if (!kernel.is_default) continue;
        for (const auto& [name, why] : modules) {
            const auto proof = wanted.prove(kernel, name);
            if (proof.state == ModuleProof::State::built_in || (proof.holds() && listed.contains(name))) continue;
            faults.push_back(fmt::format("{} {}: {}", name.str(),
                                         proof.holds() ? "is not loaded at boot" : proof.detail, why.reason));
        }
    }
    return faults;
}

Finding check_one_module(const Case& image, const ModuleName& name, const std::string& fine) {
    for (const auto& module : image.goal.profile.load) {
        if (module.what == name) return finding_of(loading_faults(image, {module}), fine, bake_it);
    }
    return module_is_not_wanted(name.str());
}

std::string how_to_be_rid_of(const SysctlLine& line) {
    const auto file = as_argument(line.file.str(), "FILE");
    if (line.file == GuestPath(layout::sysctls)) return bake_it;
    if (!line.service.empty() && !has(line.file.str(), "sysctl") && !has(line.file.str(), "tmpfiles"))
        return fmt::format("remove the line, or the service: units: {{mask: [{}]}}", line.service);
    return fmt::format(
        R"(remove the line: hooks: [{{run: "sed -i /{0}/d {1}"}}]; or the file: files: [{{path: {1}, absent: true}}])",
        as_argument(replace_all(line.key.str(), "/", "."), "KEY"), file);
}

Problem undone_by(const SysctlLine& line, const Sysctl& ours) {
    const auto by = line.service.empty() ? "" : " by " + line.service;
    return {.message = fmt::format("'{} = {}' is applied{} after {} and would undo its value {}: {}", line.key.str(),
                                   line.value, by, layout::sysctls, ours.value, ours.why.reason),
            .hint = how_to_be_rid_of(line),
            .where = line.where};
}

/// The line by which a setting ends up otherwise than wanted, at boot or later; null if there is none.
const SysctlLine* contradiction(const SysctlFiles& files, const Sysctl& wanted) {
    for (const auto* line : {files.last_word(wanted.key), files.winner(wanted.key)}) {
        if (line != nullptr && !same_sysctl_value(line->value, wanted.value)) return line;
    }
    return wanted.key.same_setting(SysctlKey(ipv4_forwarding)) && wanted.value != "0" ? files.stops_new_interfaces()
                                                                                      : nullptr;
}

/// Whether a bake would leave the line in force: it is applied after the file that a bake writes.
bool outlasts_bake(const SysctlLine& line) {
    if (!line.service.empty() && !line.file.is_within("/etc/sysctl.d"_guest)) return true;
    return line.file == "/etc/sysctl.conf"_guest || line.file.name() > GuestPath(layout::sysctls).name();
}

Finding check_sysctls(const Case& image, bool forwarding) {
    const auto files = read_sysctls(image.files);
    Strings faults;
    Strings remedies;
    std::vector<Problem> causes;
    std::size_t count = 0;
    for (const auto& sysctl : image.goal.profile.sysctls) {
        if (sysctl.key.is_forwarding() != forwarding) continue;
        ++count;
        const auto* line = contradiction(files, sysctl);
        if (line == nullptr && files.winner(sysctl.key) != nullptr) continue;
        if (line == nullptr) {
            faults.push_back(fmt::format("{} is not set to {}: {}", sysctl.key.str(), sysctl.value, sysctl.why.reason));
        } else {
            const auto applied = line->service.empty() ? "" : ", which " + line->service + " applies";
            const auto key = line->key.is_glob() ? sysctl.key : line->key;
            faults.push_back(fmt::format("{} is set to {}, not {}, by {}{}: {}", key.str(), line->value, sysctl.value,
                                         line->where.str(), applied, sysctl.why.reason));
            causes.push_back(undone_by(*line, sysctl));
        }
        const auto remedy = line != nullptr && outlasts_bake(*line) ? how_to_be_rid_of(*line) : bake_it;
        if (!contains(remedies, remedy)) remedies.push_back(remedy);
    }
    auto finding = finding_of(faults, count_of(count, "setting") + " in force at boot", join(remedies, "\n"));
    finding.causes = causes;
    return finding;
}

}  // namespace

Finding check_modules_present(const Case& image) {
    if (image.survey.kernels.empty()) {
        const Problem cause{"the image has no kernel that can boot",
                            "give a whole bootable disk, not a container's root"};
        return {.outcome = Outcome::fail, .detail = cause.message, .remedy = cause.hint, .causes = {cause}};
    }
    const auto wanted = wanted_modules(image.files, image.survey, image.goal.profile);
    std::vector<MissingModule> missing;
    for (const auto& kernel : image.survey.kernels) {
        if (kernel.is_in(image.goal.kernels)) append(missing, wanted.missing_from(kernel));
    }
    std::erase_if(missing, [&](const MissingModule& one) { return may_yet_come(image, one); });
    const auto kernels =
        image.goal.kernels == KernelScope::all ? count_of(image.survey.kernels.size(), "kernel") : "the default kernel";
    auto finding =
        wanted.describe(missing, count_of(wanted.modules.size(), "module") + " proven for " + kernels, Outcome::fail);
    // A lock keeps dozens of modules out, and is one cause.
    const auto locked = std::find_if(missing.begin(), missing.end(), std::mem_fn(&MissingModule::is_locked_out));
    if (locked != missing.end()) {
        finding.causes.push_back(cause_of(image, *locked));
        finding.causes.back().hint = way_past_lock(missing);
    }
    for (const auto& one : missing) {
        if (!one.is_locked_out()) finding.causes.push_back(cause_of(image, one));
    }
    return finding;
}

Finding check_modules_loaded(const Case& image) {
    const auto& modules = image.goal.profile.load;
    return finding_of(loading_faults(image, modules), count_of(modules.size(), "module") + " loaded at boot", bake_it);
}

Finding check_conntrack_sysctl(const Case& image) {
    return check_one_module(image, ModuleName("nf_conntrack"), "nf_conntrack_max will exist");
}

Finding check_ipset(const Case& image) {
    return check_one_module(image, ModuleName("ip_set"), "the kernel will answer ipset");
}

Finding check_forwarding(const Case& image) { return check_sysctls(image, true); }

Finding check_other_sysctls(const Case& image) { return check_sysctls(image, false); }

Finding check_next_kernel(const Case& image) {
    return wanted_modules(image.files, image.survey, image.goal.profile).check_next_kernel(image.survey.kernels);
}

}  // namespace imagebake
