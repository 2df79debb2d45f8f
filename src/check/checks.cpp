#include "check/checks.h"

#include <fmt/core.h>

#include <array>

#include "core/interrupt.h"
#include "core/layout.h"
#include "firewall/ruleset.h"

namespace imagebake {
namespace {

constexpr const char* bake_it = "run 'imagebake apply'";

/// One line for all modules that fail for the same cause and with the same symptom.
Strings module_faults(const std::vector<ModuleFinding>& failing) {
    std::map<std::pair<std::string, std::string>, Strings> groups;
    for (const auto& [kernel, module, proof] : failing) {
        const auto cause = proof.detail + (proof.where.empty() ? "" : " at " + proof.where);
        groups[{kernel.release.str(), cause + ": " + module.why.reason}].push_back(module.what.str());
    }
    return texts(groups, [](const auto& group) {
        return fmt::format("kernel {}: {} {}", group.first.first, join(group.second), group.first.second);
    });
}

std::string module_remedy(const Subject& subject, const std::vector<ModuleFinding>& failing) {
    Strings remedies;
    for (const auto& finding : failing) {
        const auto& package = subject.profile.module_package;
        const auto remedy =
            finding.proof.state == ModuleProof::State::blocked ? "have the line at " + finding.proof.where + " removed"
            : package ? fmt::format("{}, which installs {}", bake_it, package->for_kernel(finding.kernel.release).name)
                      : "install the package that holds the modules";
        if (!contains(remedies, remedy)) remedies.push_back(remedy);
    }
    return join(remedies, "; ");
}

Finding check_modules_present(const Subject& subject) {
    if (subject.system.kernels.empty())
        return {Outcome::fail, "the image has no kernel that can boot", "give a whole bootable disk"};
    const auto failing = subject.state.failing_modules(subject.scope);
    const auto kernels =
        subject.scope == KernelScope::all ? count_of(subject.system.kernels.size(), "kernel") : "the default kernel";
    return judge(module_faults(failing),
                 count_of(subject.profile.modules().size(), "module") + " proven for " + kernels,
                 module_remedy(subject, failing));
}

/// Why a module will not be in the default kernel after boot, or empty.
std::string why_not_loaded(const Subject& subject, const ModuleFinding& finding) {
    if (!finding.proof.holds()) return finding.proof.detail;
    const bool loaded = finding.proof.state == ModuleProof::State::built_in ||
                        subject.state.loaded_at_boot.contains(finding.module.what);
    return loaded ? "" : "is not loaded at boot";
}

Strings loading_faults(const Subject& subject, const std::function<bool(const ModuleName&)>& wanted) {
    Strings faults;
    for (const auto& finding : subject.state.modules) {
        const auto cause =
            finding.kernel.is_default && wanted(finding.module.what) ? why_not_loaded(subject, finding) : "";
        if (!cause.empty())
            faults.push_back(fmt::format("{} {}: {}", finding.module.what.str(), cause, finding.module.why.reason));
    }
    return faults;
}

Finding check_modules_loaded(const Subject& subject) {
    return judge(loading_faults(subject, [&](const ModuleName& name) { return subject.profile.loads(name); }),
                 count_of(subject.profile.load.size(), "module") + " loaded at boot", bake_it);
}

Finding check_one_module(const Subject& subject, const ModuleName& module, const std::string& fine) {
    if (!subject.profile.loads(module)) return {Outcome::not_applicable, "the profile does not load " + module.str()};
    return judge(loading_faults(subject, [&](const ModuleName& name) { return name == module; }), fine, bake_it);
}

Finding check_sysctls(const Subject& subject, bool forwarding) {
    Strings faults;
    std::size_t count = 0;
    for (const auto& sysctl : subject.profile.sysctls) {
        if (sysctl.key.is_forwarding() != forwarding) continue;
        ++count;
        const auto* winner = subject.state.sysctls.winner(sysctl.key);
        if (winner != nullptr && same_sysctl_value(winner->value, sysctl.value)) continue;
        faults.push_back(fmt::format(
            "{} {}: {}", sysctl.key.str(),
            winner == nullptr ? "is not set to " + sysctl.value
                              : fmt::format("is set to {}, not {}, by {}", winner->value, sysctl.value, winner->where),
            sysctl.why.reason));
    }
    return judge(faults, count_of(count, "setting") + " in force at boot", bake_it);
}

Finding check_units_masked(const Subject& subject) {
    Strings faults;
    for (const auto& unit : subject.profile.mask) {
        const auto& state = subject.state.units.at(unit.what);
        const auto* standing = !state.file           ? "is not masked, so a later install would start it"
                               : state.links.empty() ? "is not masked"
                                                     : "is enabled";
        if (!state.masked) faults.push_back(fmt::format("{} {}: {}", unit.what.str(), standing, unit.why.reason));
    }
    return judge(faults, count_of(subject.profile.mask.size(), "unit") + " masked", bake_it);
}

Strings unit_faults(const Subject& subject, std::string_view name) {
    const auto unit = read_unit(subject.guest, UnitName::parse(name).value());
    if (unit.file && !unit.masked && !unit.links.empty()) return {};
    return {fmt::format("{} is {}", name, unit.masked ? "masked" : unit.file ? "not enabled" : "not installed")};
}

Finding check_firewall_table(const Subject& subject) {
    const auto& firewall = subject.profile.firewall;
    if (firewall.mode() == FirewallMode::none) return {Outcome::not_applicable, "the firewall mode is none"};
    const GuestPath path(layout::ruleset);
    const auto text = subject.guest.read(path);
    auto faults = unit_faults(subject, layout::firewall_unit);
    // An image is held to the rules that it was baked with, which another version may have spelled differently.
    if (!text) {
        faults.push_back(path.str() + " is missing");
    } else if (*text != render_ruleset(firewall) && !subject.judged_by_manifest) {
        faults.push_back(path.str() + " does not hold this profile's rules");
    }
    if (!subject.guest.is(FileType::file, "/usr/sbin/nft"_guest)) faults.emplace_back("nft is not installed");
    if (!faults.empty()) return judge(faults, "", bake_it);

    auto files = subject.guest.list(GuestPath(layout::drop_ins), ".nft");
    files.insert(files.begin(), path);
    const auto result = subject.guest.check_ruleset(files);
    if (!result.succeeded())
        return {Outcome::fail, "nft rejects the ruleset:\n" + last_lines(result.output, 6),
                "mend the line that nft names"};
    const auto mode = trim(subject.guest.read(GuestPath(layout::mode)).value_or(""));
    if (!mode.empty() && !parse_firewall_mode(mode))
        return {Outcome::fail, fmt::format("{} holds '{}'", layout::mode, mode), "write audit, enforce or none"};
    return {Outcome::pass,
            "nft accepts the ruleset; mode " + (mode.empty() ? name_of(firewall.mode()) : mode + ", by override")};
}

/// Only the node sees its sets as the kernel holds them. Here the baked text tells: earlier versions wrote `type`.
Finding check_nft_sets(const Subject& subject) {
    const auto ruleset = subject.guest.read(GuestPath(layout::ruleset));
    if (!ruleset) return {Outcome::not_applicable, "the image has no host ruleset"};
    if (!has(*ruleset, "type ipv4_addr")) return {Outcome::pass, "the host ruleset's sets suit the nft of any pod"};
    return {Outcome::warn,
            fmt::format("{} declares sets by 'type': once nft 1.1.2 or later has loaded them, kube-proxy's nft crashes",
                        layout::ruleset),
            "bake the image again"};
}

Finding check_foreign_input_drop(const Subject& subject) {
    return judge(texts(subject.state.firewalls, [](const auto& other) { return other.where + ": " + other.evidence; }),
                 "no other firewall is set up", "let the profile mask it, or open the cluster's traffic in it too",
                 Outcome::warn);
}

Finding check_next_kernel(const Subject& subject) {
    const auto failing = subject.state.failing_modules(KernelScope::default_only);
    for (const auto& kernel : subject.system.kernels) {
        if (!kernel.is_default) continue;
        if (failing.empty()) return {Outcome::pass, kernel.release.str() + " boots next and has the modules"};
        return {Outcome::warn,
                fmt::format("{} boots next and lacks {}", kernel.release.str(), count_of(failing.size(), "module")),
                module_remedy(subject, failing)};
    }
    return {Outcome::could_not_check, "no kernel was found"};
}

Finding check_packages(const Subject& subject) {
    const auto& system = subject.system;
    Strings faults;
    auto severity = Outcome::warn;
    for (const auto& [name, why] : subject.profile.packages) {
        if (system.has_package(name)) continue;
        if (!(system.installed->find_installed(name) != Match::none)) {
            faults.push_back(name + " is not installed: " + why.reason);
            severity = Outcome::fail;
        } else if (!system.manifest || !contains(system.manifest->substituted, name)) {
            // Only the repositories know whether there is a real package of that name.
            faults.push_back(name + " is not installed, and another package merely provides its name: " + why.reason);
        }
    }
    return judge(faults, count_of(subject.profile.packages.size(), "package") + " installed", bake_it, severity);
}

Finding check_verifier(const Subject& subject) {
    auto faults = unit_faults(subject, layout::verifier_unit);
    if (!subject.guest.is(FileType::file, GuestPath(layout::verifier)))
        faults.push_back(std::string(layout::verifier) + " is missing");
    return judge(faults, "it runs at each boot", bake_it);
}

Finding check_files(const Subject& subject) {
    Strings faults;
    const auto compare = [&](const Entry& wanted, const std::optional<Entry>& now, bool type_only) {
        if (now && (type_only ? now->type == wanted.type : now->same_as(wanted))) return;
        faults.push_back(wanted.path.str() + (!now ? " is missing"
                                              : now->content == wanted.content && now->target == wanted.target
                                                  ? " has another type, mode or owner"
                                                  : " has other content"));
    };
    if (subject.system.manifest) {
        for (const auto& file : subject.system.manifest->files)
            compare(file.entry, read_entry(subject.guest, file.entry.path, 0), file.entry.type == FileType::directory);
    }
    std::set<GuestPath> seen;
    for (auto last = subject.wishes.rbegin(); last != subject.wishes.rend(); ++last) {
        const auto& wish = *last;
        if (!seen.insert(wish.entry.path).second) continue;  // a later entry has replaced it
        const bool is_directory = wish.entry.type == FileType::directory;
        const auto path = is_directory ? subject.guest.resolve(wish.entry.path) : wish.entry.path;
        if (wish.kind != Wish::Kind::absent)
            compare(wish.entry, read_entry(subject.guest, path, 0), is_directory || wish.kind == Wish::Kind::exists);
    }
    for (const auto& file : subject.profile.files) {
        const bool applies = !file.if_exists || subject.state.existing.contains(*file.if_exists);
        if (file.is<FileSpec::Absent>() && applies && subject.guest.lstat(file.path))
            faults.push_back(file.path.str() + " should be absent");
    }
    for (const auto& unit : subject.profile.enable) {
        const auto& state = subject.state.units.at(unit.what);
        const auto exists = [&](const GuestPath& link) { return subject.guest.lstat(link).has_value(); };
        if (!state.file || state.masked || !std::all_of(state.install_links.begin(), state.install_links.end(), exists))
            faults.push_back(unit.what.str() + " is not enabled");
    }
    std::sort(faults.begin(), faults.end());
    faults.erase(std::unique(faults.begin(), faults.end()), faults.end());
    return judge(faults,
                 subject.system.manifest ? count_of(subject.system.manifest->files.size(), "path") + " as baked"
                                         : "as the profile wants them",
                 bake_it);
}

Finding check_labels(const Subject& subject) {
    if (subject.policy == nullptr) return {Outcome::not_applicable, "the image does not use SELinux"};
    if (!subject.system.manifest) return {Outcome::not_applicable, "the image is not baked"};
    auto paths = subject.touched;
    for (const auto& file : subject.system.manifest->files) {
        if (file.origin != Manifest::Origin::found && subject.guest.is(file.entry.type, file.entry.path))
            paths.emplace(file.entry.path, file.entry.type);
    }
    const auto describe = [](const auto& wrong) { return wrong.first.str() + " should be " + wrong.second; };
    return judge(texts(wrong_labels(subject.guest, *subject.policy, paths), describe),
                 count_of(paths.size(), "path") + " labelled as the policy says", bake_it);
}

Finding check_boot_entries(const Subject& subject) {
    auto entries = entries_naming_devices(subject.guest);
    auto fresh = entries;
    std::erase_if(fresh, [&](const auto& entry) {
        return !subject.old_device_entries || contains(*subject.old_device_entries, entry);
    });
    if (!fresh.empty()) entries = fresh;
    return judge(
        texts(entries, [](const auto& entry) { return entry + " holds only in the appliance, or on some machines"; }),
        "none names a device", "name the root by UUID or LABEL", fresh.empty() ? Outcome::warn : Outcome::fail);
}

/// Each driver that a kernel needs to reach its root, and why.
std::map<ModuleName, std::string> early_drivers(const Subject& subject) {
    std::map<ModuleName, std::string> drivers;
    for (const auto& [name, why] : subject.profile.initramfs) drivers.emplace(name, why.reason);
    const auto root = filesystem_of(subject.guest.filesystems(), GuestPath()).type;
    drivers.emplace(ModuleName(root.starts_with("ext") ? "ext4" : root), "the root is " + root);
    return drivers;
}

Strings initramfs_faults(const Subject& subject, const Kernel& kernel) {
    const auto fault = [&](const std::string& text) { return "kernel " + kernel.release.str() + ": " + text; };
    for (const auto& file : kernel.initramfs) {
        if (!subject.guest.is(FileType::file, file)) return {fault(file.str() + " is missing")};
    }
    Strings faults;
    const auto& index = subject.system.module_indexes.at(kernel.release);
    for (const auto& [driver, reason] : early_drivers(subject)) {
        if (!has_early_driver(kernel, index, subject.initramfs, driver))
            faults.push_back(fault(driver.str() + " is neither built in nor in the initramfs: " + reason));
    }
    if (const auto old = subject.old_initramfs.find(kernel.release); old != subject.old_initramfs.end()) {
        const auto now = subject.initramfs.read(kernel);
        auto lost = old->second.disk_drivers;
        std::erase_if(lost, [&](const ModuleName& driver) { return now.modules.contains(driver); });
        if (!lost.empty())
            faults.push_back(
                fault("the initramfs has lost " + join_some(texts(lost, std::mem_fn(&ModuleName::str)), 10)));
    }
    return faults;
}

Finding check_initramfs(const Subject& subject) {
    Strings faults;
    Strings doubts;
    std::size_t count = 0;
    for (const auto& kernel : subject.system.kernels) {
        // Without a boot entry it is not known what a kernel boots with.
        if (kernel.entry.empty() || (subject.scope == KernelScope::default_only && !kernel.is_default)) continue;
        ++count;
        const auto found = initramfs_faults(subject, kernel);
        const auto trouble = found.empty() ? "" : subject.initramfs.read(kernel).trouble;
        // A kernel may unpack what we cannot, so that counts against a bake only if it could be read before.
        const auto old = subject.old_initramfs.find(kernel.release);
        const bool was_readable = old != subject.old_initramfs.end() && old->second.trouble.empty();
        if (trouble.empty()) append(faults, found);
        if (!trouble.empty()) (was_readable ? faults : doubts).push_back(trouble);
    }
    if (count == 0) return {Outcome::not_applicable, "no boot entry says what a kernel boots with"};
    if (faults.empty()) {
        return judge(doubts, "the disk and root filesystem drivers are there for " + count_of(count, "kernel"),
                     "run 'imagebake boot-test' to see whether it boots", Outcome::warn);
    }
    return judge(faults, "",
                 "rebuild it in a hook, with 'dracut --force --regenerate-all' or 'update-initramfs -u -k all'; or, if "
                 "your machines need no such driver, name it under drop: {modules: {initramfs: [...]}}");
}

struct Check {
    std::string_view name;
    Finding (*run)(const Subject&);
};

constexpr std::array<Check, 17> image_checks{{
    {check_name::modules_present, check_modules_present},
    {check_name::modules_loaded, check_modules_loaded},
    {check_name::conntrack_sysctl,
     [](const Subject& s) { return check_one_module(s, ModuleName("nf_conntrack"), "nf_conntrack_max will exist"); }},
    {check_name::ipset,
     [](const Subject& s) { return check_one_module(s, ModuleName("ip_set"), "the kernel will answer ipset"); }},
    {check_name::forwarding, [](const Subject& s) { return check_sysctls(s, true); }},
    {check_name::sysctls, [](const Subject& s) { return check_sysctls(s, false); }},
    {check_name::units_masked, check_units_masked},
    {check_name::firewall_table, check_firewall_table},
    {check_name::nft_sets, check_nft_sets},
    {check_name::foreign_input_drop, check_foreign_input_drop},
    {check_name::next_kernel, check_next_kernel},
    {"packages", check_packages},
    {"verifier", check_verifier},
    {"files", check_files},
    {"labels", check_labels},
    {"boot-entries", check_boot_entries},
    {"initramfs", check_initramfs},
}};

}  // namespace

Findings run_checks(const Subject& subject) {
    Findings findings;
    for (const auto& check : image_checks) {
        try {
            findings.push_back(check.run(subject));
        } catch (const Error& error) {
            stop_if_requested();
            if (error.status() == ExitStatus::host_failed) throw;
            findings.push_back({Outcome::could_not_check, error.message(), error.hint()});
        }
        findings.back().check = check.name;
    }
    return findings;
}

}  // namespace imagebake
