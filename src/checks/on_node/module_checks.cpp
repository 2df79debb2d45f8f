// The modules of the running kernel, and of the next.
#include <fmt/core.h>

#include "checks/both_sides.h"
#include "checks/on_node/running_node.h"
#include "system/missing_modules.h"

namespace imagebake::on_node {
namespace {

WantedModules wanted_modules(RunningNode& node) {
    const auto how_to_install = [&](const Kernel& kernel) {
        const auto package = kernel.release.fill_in(node.profile.module_package);
        return "install or reinstall " + (package.empty() ? "this kernel's package" : package);
    };
    auto modules = node.profile.load;
    append(modules, node.profile.require);
    return {.modules = modules,
            .prove = [&](const Kernel& kernel, const ModuleName& name) { return node.prove(kernel, name); },
            .how_to_install = how_to_install};
}

bool loads(const RunningNode& node, const char* module) {
    return std::any_of(node.profile.load.begin(), node.profile.load.end(),
                       [&](const auto& entry) { return entry.what.str() == module; });
}

/// The kernel ignores an option that it does not know.
bool is_unknown(const LiveSystem& system, const ModuleOption& option) {
    const auto listed = system.run({"modinfo", "--field", "parm", "--", option.module.str()});
    const auto names = texts(lines(listed.out), [](const std::string& line) { return split(line, ':').front(); });
    return listed.status == 0 && !contains(names, option.name);
}

/// Empty if the option is as wanted.
std::string option_fault(const RunningNode& node, const ModuleOption& option) {
    const auto file =
        node.system.files.host_path("/sys/module"_guest / option.module.str() / "parameters" / option.name);
    if (fs::exists(file) && (fs::status(file).permissions() & fs::perms::owner_read) != fs::perms::none) {
        const auto value = trim(read_file(file).value_or(""));
        return same_option_value(value, option.value) ? "" : fmt::format("is {}, not {}", value, option.value);
    }
    if (!fs::exists(file) && is_unknown(node.system, option)) return "is no option of that module";
    const auto winner = winning_option(node.root, node.running, option, false);
    if (!winner) return "is not set";
    return same_option_value(winner->text, option.value)
               ? ""
               : fmt::format("is set to {} by {}", winner->text, winner->where.str());
}

}  // namespace

Finding check_modules_present(RunningNode& node) {
    const auto wanted = wanted_modules(node);
    auto missing = wanted.missing_from(node.running);
    std::erase_if(missing, [&](const MissingModule& one) { return node.is_in_kernel(one.module.what); });
    return wanted.describe(missing, count_of(wanted.modules.size(), "module") + " loaded or ready to load",
                           Outcome::fail);
}

Finding check_modules_loaded(RunningNode& node) {
    Strings faults;
    Strings names;
    for (const auto& [name, why] : node.profile.load) {
        if (node.is_in_kernel(name)) continue;
        faults.push_back(name.str() + " is not loaded: " + why.reason);
        names.push_back(name.str());
    }
    return finding_of(faults, count_of(node.profile.load.size(), "module") + " loaded",
                      "run 'modprobe -a " + join(names, " ") + "', and see 'journalctl -b -u systemd-modules-load'");
}

Finding check_conntrack_sysctl(RunningNode& node) {
    if (!loads(node, "nf_conntrack")) return module_is_not_wanted("nf_conntrack");
    if (const auto value = node.system.read("/proc/sys/net/netfilter/nf_conntrack_max"_guest))
        return {Outcome::pass, "nf_conntrack_max is " + trim(*value)};
    return {.outcome = Outcome::fail,
            .detail = "nf_conntrack_max does not exist, so kube-proxy will not start",
            .remedy = "run 'modprobe nf_conntrack'"};
}

Finding check_ipset(RunningNode& node) {
    if (!loads(node, "ip_set")) return module_is_not_wanted("ip_set");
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

Finding check_next_kernel(RunningNode& node) { return wanted_modules(node).check_next_kernel(find_kernels(node.root)); }

Finding check_module_settings(RunningNode& node) {
    Faults faults;
    for (const auto& option : node.profile.module_options) {
        const auto fault = option_fault(node, option);
        if (fault.empty()) continue;
        // A module may round a value, and a program may change it, as kube-proxy does with conntrack's.
        faults.push_back({.problem = {fmt::format("{} {}: {}", option.key(), fault, option.why.reason),
                                      "see 'modinfo' and 'modprobe --showconfig' for that module"},
                          .severity = Outcome::warn});
    }
    const auto policy = node.profile.block.empty() ? ModulePolicy() : read_module_policy(node.root, node.running);
    for (const auto& [module, why] : node.profile.block) {
        const bool is_loaded = node.is_loaded(module);
        if (!is_loaded && policy.keeps_out(module)) continue;
        faults.push_back(
            {.problem = {fmt::format("{} is {}: {}", module.str(), is_loaded ? "loaded" : "not blocked", why.reason),
                         is_loaded ? "run 'modprobe -r " + module.str() + "'" : "restore its lines in modprobe.d"},
             .severity = Outcome::fail});
    }
    return weigh(faults, fmt::format("{} in force, {} kept out", count_of(node.profile.module_options.size(), "option"),
                                     count_of(node.profile.block.size(), "module")));
}

}  // namespace imagebake::on_node
