#include "verifier/checks.h"

#include <fmt/core.h>
#include <sys/utsname.h>

#include <array>

#include "core/error.h"
#include "core/layout.h"
#include "core/process.h"
#include "core/settings.h"
#include "system/missing_modules.h"
#include "system/nft.h"
#include "system/old_nft.h"
#include "system/units.h"
#include "verifier/boot_units.h"
#include "verifier/firewall.h"
#include "verifier/foreign_rules.h"
#include "verifier/kernel.h"
#include "verifier/live.h"
#include "verifier/module_settings.h"
#include "verifier/runtime.h"

namespace imagebake::verifier {
namespace {

/// This machine, with what more than one check needs read only once.
class Node {
public:
    Node(const GuestReader& reader, const Expectations& wanted, KernelRelease release)
        : root(reader),
          expected(wanted),
          running{.release = std::move(release),
                  .is_default = false,
                  .command_line = read_file("/proc/cmdline").value_or(""),
                  .entry = "/proc/cmdline"},
          runtime(reader, wanted) {}

    const Json& chains() {
        if (chains_.is_null()) chains_ = list_chains();
        return chains_;
    }

    const SysctlFiles& sysctls() { return sysctls_ ? *sysctls_ : sysctls_.emplace(read_sysctls(root)); }
    const Scene& scene() { return scene_ ? *scene_ : scene_.emplace(live_scene(root, running, sysctls())); }

    ModuleProof prove(const Kernel& kernel, const ModuleName& name) {
        auto& index = indexes_.try_emplace(kernel.release, root, kernel.release).first->second;
        if (!policies_.contains(kernel.entry)) policies_.emplace(kernel.entry, policy_for(kernel));
        return index.prove(policies_.at(kernel.entry), name);
    }

    bool is_in_kernel(const ModuleName& name) {
        const auto loaded = [](const ModuleName& module) {
            return fs::exists("/sys/module/" + module.str() + "/initstate");
        };
        if (loaded(name)) return true;
        const auto proof = prove(running, name);
        return proof.state == ModuleProof::State::built_in ||
               (!proof.modules.empty() && std::all_of(proof.modules.begin(), proof.modules.end(), loaded));
    }

    const GuestReader& root;
    const Expectations& expected;
    const Kernel running;
    LiveRuntime runtime;
    Strings overrides;

private:
    ModulePolicy policy_for(const Kernel& kernel) {
        auto policy = read_module_policy(root, kernel);
        const auto lock = live_sysctl(sysctls(), SysctlKey(modules_disabled));
        if (kernel.entry != running.entry || !lock || lock->value != "1") return policy;
        policy.lock = {
            .pattern = "*", .stops_dependents = true, .text = lock->key.str() + " = 1", .where = lock->where};
        policy.loaded_before_lock.clear();
        return policy;
    }

    Json chains_;
    std::optional<SysctlFiles> sysctls_;
    std::optional<Scene> scene_;
    std::map<KernelRelease, TextIndex> indexes_;
    std::map<std::string, ModulePolicy> policies_;
};

WantedModules wanted_modules(Node& node) {
    const auto how_to_install = [&](const Kernel& kernel) {
        const auto package = kernel.release.fill_in(node.expected.module_package);
        return "install or reinstall " + (package.empty() ? "this kernel's package" : package);
    };
    return {.modules = node.expected.modules,
            .prove = [&](const Kernel& kernel, const ModuleName& name) { return node.prove(kernel, name); },
            .how_to_install = how_to_install};
}

Finding check_modules_present(Node& node) {
    const auto wanted = wanted_modules(node);
    auto missing = wanted.missing_from(node.running);
    std::erase_if(missing, [&](const MissingModule& one) { return node.is_in_kernel(one.module.what); });
    return wanted.describe(missing, count_of(wanted.modules.size(), "module") + " loaded or ready to load",
                           Outcome::fail);
}

Finding check_modules_loaded(Node& node) {
    Strings faults;
    Strings names;
    for (const auto& [name, why] : node.expected.load) {
        if (node.is_in_kernel(name)) continue;
        faults.push_back(name.str() + " is not loaded: " + why.reason);
        names.push_back(name.str());
    }
    return finding_of(faults, count_of(node.expected.load.size(), "module") + " loaded",
                      "run 'modprobe -a " + join(names, " ") + "', and see 'journalctl -b -u systemd-modules-load'");
}

bool loads(const Node& node, const char* module) {
    return std::any_of(node.expected.load.begin(), node.expected.load.end(),
                       [&](const auto& entry) { return entry.what.str() == module; });
}

Finding check_conntrack_sysctl(Node& node) {
    if (!loads(node, "nf_conntrack")) return {Outcome::not_applicable, "the profile does not load nf_conntrack"};
    if (const auto value = read_file("/proc/sys/net/netfilter/nf_conntrack_max"))
        return {Outcome::pass, "nf_conntrack_max is " + trim(*value)};
    return {.outcome = Outcome::fail,
            .detail = "nf_conntrack_max does not exist, so kube-proxy will not start",
            .remedy = "run 'modprobe nf_conntrack'"};
}

Finding check_ipset(Node& node) {
    if (!loads(node, "ip_set")) return {Outcome::not_applicable, "the profile does not load ip_set"};
    const int error = ask_ipset_protocol();
    if (error == 0) return {Outcome::pass, "the kernel answers an ipset query"};
    if (error == EPERM)
        return {.outcome = Outcome::could_not_check,
                .detail = "only root may ask the kernel about ipset",
                .remedy = "run this as root"};
    return {.outcome = Outcome::fail,
            .detail = "the kernel refuses an ipset query with '" + std::generic_category().message(error) +
                      "', so Calico's Felix will panic",
            .remedy = "run 'modprobe ip_set'; if that fails, see modules-present"};
}

/// Empty if the setting is as wanted.
std::string sysctl_fault(Node& node, const SysctlKey& key, const std::string& wanted) {
    const auto live = live_sysctl(node.sysctls(), key);
    if (!live) return key.str() + " cannot be read";
    if (same_sysctl_value(live->value, wanted)) return {};
    auto origin = live->file.is_within("/proc"_guest) ? "no file sets that, so a program did" : "set by " + live->where;
    if (!live->service.empty()) origin += ", which " + live->service + " applies";
    return fmt::format("{} is {}, not {} ({})", key.str(), live->value, wanted, origin);
}

Finding check_sysctls(Node& node, bool forwarding) {
    Strings faults;
    std::size_t count = 0;
    for (const auto& [sysctl, why] : node.expected.sysctls) {
        if (sysctl.key.is_forwarding() != forwarding ||
            (sysctl.key.path().starts_with("net/ipv6/") && !fs::exists("/proc/sys/net/ipv6")))
            continue;
        ++count;
        for (const auto& key : matching_sysctls(sysctl.key)) {
            auto fault = sysctl_fault(node, key, sysctl.value);
            if (fault.empty() && key.same_setting(SysctlKey(ipv4_forwarding)) && sysctl.value == "1")
                fault = sysctl_fault(node, SysctlKey(forwarding_of_new_interfaces), "1");
            if (!fault.empty()) faults.push_back(fault + ": " + why.reason);
        }
    }
    return finding_of(
        faults, count_of(count, "setting") + " in force",
        fmt::format("run '/usr/lib/systemd/systemd-sysctl {}', and remove what changed it", layout::sysctls),
        forwarding ? Outcome::fail : Outcome::warn);
}

Finding check_units_masked(Node& node) {
    const auto& units = node.expected.masked;
    if (units.empty()) return {Outcome::not_applicable, "the profile masks nothing"};
    // A template has no state of its own to ask about.
    const auto askable = [](const auto& unit) { return replace_all(unit.what, "@.", "@any."); };
    Strings command{"systemctl", "show", "--property=ActiveState", "--"};
    append(command, texts(units, askable));
    const auto shown = run(command);
    const auto states = words(shown.out);
    if (shown.status != 0 || states.size() != units.size())
        throw host_failure("systemctl cannot say what is running: " + last_lines(shown.err, 1));

    Strings faults;
    Strings remedies;
    for (std::size_t i = 0; i < units.size(); ++i) {
        const auto& [name, why] = units[i];
        Strings wrong;
        if (node.root.resolve(GuestPath(layout::units) / name) != "/dev/null"_guest)
            wrong.emplace_back("is not masked");
        if (states[i] != "ActiveState=inactive" && states[i] != "ActiveState=failed") wrong.emplace_back("is running");
        if (!wrong.empty()) remedies.push_back("systemctl mask --now " + name);
        for (const auto& chain : node.chains()) {
            const auto table = fmt::format("table {} {}", chain.value("family", ""), chain.value("table", ""));
            const bool is_its = (name == "firewalld.service" && chain.value("table", "") == "firewalld") ||
                                (name == "ufw.service" && chain.value("name", "") == "ufw-user-input");
            if (!is_its || contains(wrong, "has rules in " + table)) continue;
            wrong.push_back("has rules in " + table);
            remedies.push_back(name == "ufw.service" ? "ufw disable" : "nft delete " + table);
        }
        if (!wrong.empty()) faults.push_back(fmt::format("{} {}: {}", name, join(wrong, " and "), why.reason));
    }
    return finding_of(faults, count_of(units.size(), "unit") + " masked and idle",
                      "run '" + join(remedies, "; ") + "'");
}

Finding check_firewall_table(Node& node) {
    if (node.expected.firewall_mode == "none") {
        if (config_lines(node.root, GuestPath(layout::mode)).empty())
            return {Outcome::not_applicable, "the firewall mode is none"};
        return {.outcome = Outcome::warn,
                .detail = fmt::format("{} has no effect: this image was baked without a ruleset", layout::mode),
                .remedy = "bake it with --firewall audit"};
    }
    const auto lock = lock_state();
    const auto state = FirewallState::read();
    const auto table = list_our_table();
    append(node.overrides, state.overrides);
    const auto restart = fmt::format("run 'systemctl restart {}'", layout::firewall_unit);
    if (fnv1a(node.root.read(GuestPath(layout::ruleset)).value_or("")) != node.expected.ruleset_fnv1a) {
        return {.outcome = Outcome::fail,
                .detail = fmt::format("{} is not as it was baked", layout::ruleset),
                .remedy = fmt::format("restore it, and put changes in {}", layout::drop_ins)};
    }
    if (!state.active)
        return {.outcome = Outcome::fail,
                .detail = fmt::format("{} is not running", layout::firewall_unit),
                .remedy = restart};
    if (!table && state.mode != "none")
        return {.outcome = Outcome::fail,
                .detail = "table inet imagebake is not loaded; something has flushed the ruleset",
                .remedy = restart};
    if (table_fingerprint(table.value_or(Json::array())) != state.table) {
        return {.outcome = Outcome::fail,
                .detail = "table inet imagebake has drifted: it was changed after it was loaded",
                .remedy = fmt::format("{}, and put changes in {}", restart, layout::drop_ins)};
    }
    if (!state.errors.empty())
        return finding_of(state.errors, "", "mend or remove that file; it takes effect when written");
    if (inputs_fingerprint(node.root) != state.inputs) {
        return {.outcome = Outcome::warn,
                .detail = "an override has been written but not yet applied",
                .remedy = fmt::format("if this lasts, run 'systemctl reload {}'", layout::firewall_unit)};
    }
    return {Outcome::pass, (table ? "loaded, mode " + state.mode : "turned off") +
                               (state.overrides.empty() ? "" : "; overrides: " + join(state.overrides))};
}

Finding check_nft_sets(Node& /*node*/) {
    const auto fault = [](const KernelSet& set) {
        return set.describe() + " crashes every nft before 1.1.2, so kube-proxy cannot work in nftables mode";
    };
    return finding_of(texts(sets_that_crash_old_nft(), fault), "no set would crash the nft of a pod",
                      "declare sets and maps by name and with 'typeof', or delete that table", Outcome::warn);
}

Finding check_input_chains(Node& node) { return check_foreign_input_drop(node.chains()); }

Finding check_iptables(Node& node) { return check_iptables_rules(node.root, node.chains()); }

/// This boot has worked, so what is wrong with the next one only warns.
Finding check_boot_entries(Node& node) {
    const auto kernels = find_kernels(node.root);
    auto faults = entries_without_kernel(node.root);
    append(faults, entries_without_root(kernels, has_volume));
    for (const auto& kernel : kernels) {
        for (const auto& file : kernel.initramfs) {
            if (node.root.is(FileType::file, file)) continue;
            faults.push_back({.problem = {.message = file.str() + " is missing: this entry does not boot",
                                          .hint = "build it with dracut or update-initramfs",
                                          .where = kernel.entry}});
        }
    }
    for (auto& fault : faults) fault.severity = Outcome::warn;
    return weigh(faults, "each has its kernel, its initramfs and its root");
}

Finding check_mounts(Node& node) {
    auto faults = hidden_files(node.scene(), node.expected.files);
    append(faults, find_hazards(node.scene(), node.expected.hazards, check_name::mounts));
    return weigh(faults, "none hides a baked file or has a harmful option");
}

template <const std::string_view& Name>
Finding check_hazards(Node& node) {
    const auto& hazards = node.expected.hazards;
    return weigh(find_hazards(node.scene(), hazards, Name), no_hazard_text(hazards, Name));
}

/// This boot's arguments must be right. Those of the next one only warn.
Finding check_kernel_arguments(Node& node) {
    const auto& hazards = node.expected.hazards;
    const auto& rules = node.expected.arguments;
    auto faults = find_hazards(node.scene(), hazards, check_name::kernel_arguments);
    const std::string remedy = "set it with grubby, or in /etc/default/grub.d and with update-grub; then reboot";
    append(faults, rules.judge(node.running, remedy, Outcome::fail));
    const auto kernels = rules.empty() ? std::vector<Kernel>() : find_kernels(node.root);
    if (const auto* next = default_kernel(kernels); next != nullptr && !next->entry.empty())
        append(faults, rules.judge(*next, remedy, Outcome::warn));
    const auto fine = no_hazard_text(hazards, check_name::kernel_arguments);
    return weigh(faults, rules.empty() ? fine : "as the profile wants them; " + fine);
}

Finding check_modules_settled(Node& node) { return check_module_settings(node.root, node.running, node.expected); }
Finding check_initramfs(Node& node) { return check_next_initramfs(node.root, node.expected); }

Finding check_units_disabled(Node& node) {
    const auto how = [](const UnitName& unit) { return "run 'systemctl disable --now " + unit.str() + "'"; };
    return check_disabled(node.root, node.expected.disabled, how);
}

Finding check_next_kernel(Node& node) { return wanted_modules(node).check_next_kernel(find_kernels(node.root)); }

struct Check {
    std::string_view name;
    bool only_warns;
    Finding (*run)(Node&);
};

template <const std::string_view& Name>
constexpr Check hazard_check{.name = Name, .only_warns = false, .run = check_hazards<Name>};

constexpr std::array<Check, 24> node_checks{{
    {.name = check_name::modules_present, .only_warns = false, .run = check_modules_present},
    {.name = check_name::modules_loaded, .only_warns = false, .run = check_modules_loaded},
    {.name = check_name::conntrack_sysctl, .only_warns = false, .run = check_conntrack_sysctl},
    {.name = check_name::ipset, .only_warns = false, .run = check_ipset},
    {.name = check_name::forwarding, .only_warns = false, .run = [](Node& node) { return check_sysctls(node, true); }},
    {.name = check_name::sysctls, .only_warns = true, .run = [](Node& node) { return check_sysctls(node, false); }},
    {.name = check_name::units_masked, .only_warns = false, .run = check_units_masked},
    {.name = check_name::firewall_table, .only_warns = false, .run = check_firewall_table},
    {.name = check_name::nft_sets, .only_warns = true, .run = check_nft_sets},
    {.name = check_name::foreign_input_drop, .only_warns = true, .run = check_input_chains},
    {.name = check_name::next_kernel, .only_warns = true, .run = check_next_kernel},
    {.name = check_name::boot_entries, .only_warns = true, .run = check_boot_entries},
    {.name = check_name::iptables_rules, .only_warns = false, .run = check_iptables},
    {.name = check_name::kernel_arguments, .only_warns = false, .run = check_kernel_arguments},
    hazard_check<check_name::kernel_settings>,
    {.name = check_name::mounts, .only_warns = false, .run = check_mounts},
    hazard_check<check_name::swap>,
    hazard_check<check_name::services>,
    hazard_check<check_name::programs>,
    hazard_check<check_name::package_database>,
    hazard_check<check_name::identity>,
    {.name = check_name::module_settings, .only_warns = false, .run = check_modules_settled},
    {.name = check_name::units_disabled, .only_warns = false, .run = check_units_disabled},
    {.name = check_name::initramfs, .only_warns = true, .run = check_initramfs},
}};

template <Finding (LiveRuntime::*Run)()>
Check runtime_check(std::string_view name) {
    return {.name = name, .only_warns = false, .run = [](Node& node) { return (node.runtime.*Run)(); }};
}

/// Those of a whole node are left out where the bake brought nothing for them to judge.
std::vector<Check> checks_for(const Expectations& expected, Occasion occasion) {
    std::vector checks(node_checks.begin(), node_checks.end());
    if (occasion == Occasion::boot_test) {
        // It comes first, since it lets the boot end.
        checks.insert(checks.begin(), {.name = check_name::boot_units, .only_warns = false, .run = [](Node& node) {
                                           return check_boot_units(node.root, node.expected);
                                       }});
    }
    if (expected.kubernetes) {
        checks.push_back(runtime_check<&LiveRuntime::check_runtime>(check_name::runtime));
        checks.push_back(runtime_check<&LiveRuntime::check_cgroup_driver>(check_name::cgroup_driver));
        checks.push_back(runtime_check<&LiveRuntime::check_versions>(check_name::versions));
    }
    if (!expected.images.empty())
        checks.push_back(runtime_check<&LiveRuntime::check_pinned_images>(check_name::pinned_images));
    return checks;
}

/// What `attempt` finds, or why it could not look.
template <typename Attempt>
Finding guarded(Attempt attempt) {
    try {
        return attempt();
    } catch (const Error& error) {
        return {.outcome = Outcome::could_not_check,
                .detail = error.message(),
                .remedy = error.kind() == ErrorKind::not_permitted ? "run this as root" : error.hint()};
    } catch (const std::exception& error) {
        return {Outcome::could_not_check, error.what()};
    }
}

void run_node_checks(Node& node, Occasion occasion, Verdict& verdict) {
    Strings waived;
    for (const auto& line : config_lines(node.root, GuestPath(layout::skip)))
        append(waived, words(line.text.substr(0, line.text.find('#')), " \t,"));
    const auto checks = checks_for(node.expected, occasion);
    for (const auto& check : checks) {
        auto finding = guarded([&] { return check.run(node); });
        if (check.only_warns && !finding.holds())
            finding = {
                .outcome = Outcome::warn, .detail = "could not check: " + finding.detail, .remedy = finding.remedy};
        if (std::erase(waived, check.name) > 0) {
            finding = {Outcome::waived, fmt::format("by {}; it would be {}: {}", layout::skip, name_of(finding.outcome),
                                                    finding.detail)};
        }
        finding.check = check.name;
        verdict.findings.push_back(finding);
    }
    std::erase(waived, check_name::boot_units);  // which a real node does not have
    for (const auto& name : waived) {
        verdict.findings.push_back({Outcome::warn, fmt::format("{} names no check: '{}'", layout::skip, name),
                                    suggest(name, texts(checks, [](const Check& check) { return check.name; })),
                                    "waivers"});
    }
    verdict.overrides = node.overrides;
}

}  // namespace

Verdict verify_node(const GuestReader& root, Occasion occasion) {
    utsname system{};
    uname(&system);
    Verdict verdict{.kernel = system.release, .time = std::time(nullptr)};
    auto manifest = guarded([&] {
        const auto expected = Expectations::read(root);
        verdict.profile = expected.profile;
        verdict.labels = expected.labels;
        Node node(root, expected, KernelRelease(verdict.kernel));
        run_node_checks(node, occasion, verdict);
        return Finding{};
    });
    manifest.check = "manifest";
    if (!manifest.holds()) verdict.findings.push_back(manifest);
    return verdict;
}

}  // namespace imagebake::verifier
