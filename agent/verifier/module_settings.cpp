#include "verifier/module_settings.h"

#include <fmt/core.h>

#include "core/host_file.h"
#include "core/process.h"

namespace imagebake::verifier {
namespace {

fs::path state_of(const ModuleName& module) { return fs::path("/sys/module") / module.str(); }

/// The kernel ignores an option that it does not know.
bool is_unknown(const ModuleOption& option) {
    const auto listed = run({"modinfo", "--field", "parm", "--", option.module.str()});
    const auto names = texts(lines(listed.out), [](const std::string& line) { return split(line, ':').front(); });
    return listed.status == 0 && !contains(names, option.name);
}

/// Empty if the option is as wanted.
std::string option_fault(const GuestReader& root, const Kernel& running, const ModuleOption& option) {
    const auto file = state_of(option.module) / "parameters" / option.name;
    if (fs::exists(file) && (fs::status(file).permissions() & fs::perms::owner_read) != fs::perms::none) {
        const auto value = trim(read_file(file).value_or(""));
        return same_option_value(value, option.value) ? "" : fmt::format("is {}, not {}", value, option.value);
    }
    if (!fs::exists(file) && is_unknown(option)) return "is no option of that module";
    const auto winner = winning_option(root, running, option, false);
    if (!winner) return "is not set";
    return same_option_value(winner->text, option.value)
               ? ""
               : fmt::format("is set to {} by {}", winner->text, winner->where);
}

std::set<ModuleName> modules_in(const std::vector<GuestPath>& initramfs) {
    std::set<ModuleName> modules;
    const auto* const lister = find_program("lsinitramfs") ? "lsinitramfs" : "lsinitrd";
    for (const auto& file : initramfs) {
        const auto listed = run({lister, file.str()});
        if (listed.status != 0) throw host_failure(fmt::format("{} cannot read {}", lister, file.str()));
        for (const auto& word : words(listed.out)) {
            if (has(word, ".ko")) modules.insert(ModuleName::of_file(word));
        }
    }
    return modules;
}

}  // namespace

Finding check_module_settings(const GuestReader& root, const Kernel& running, const Expectations& expected) {
    Faults faults;
    for (const auto& option : expected.options) {
        const auto fault = option_fault(root, running, option);
        if (fault.empty()) continue;
        // A module may round a value, and a program may change it, as kube-proxy does with conntrack's.
        faults.push_back({.problem = {fmt::format("{} {}: {}", option.key(), fault, option.why.reason),
                                      "see 'modinfo' and 'modprobe --showconfig' for that module"},
                          .severity = Outcome::warn});
    }
    const auto policy = expected.blocked.empty() ? ModulePolicy() : read_module_policy(root, running);
    for (const auto& [module, why] : expected.blocked) {
        const bool is_loaded = fs::exists(state_of(module) / "initstate");
        if (!is_loaded && policy.keeps_out(module)) continue;
        faults.push_back(
            {.problem = {fmt::format("{} is {}: {}", module.str(), is_loaded ? "loaded" : "not blocked", why.reason),
                         is_loaded ? "run 'modprobe -r " + module.str() + "'" : "restore its lines in modprobe.d"},
             .severity = Outcome::fail});
    }
    return weigh(faults, fmt::format("{} in force, {} kept out", count_of(expected.options.size(), "option"),
                                     count_of(expected.blocked.size(), "module")));
}

Finding check_next_initramfs(const GuestReader& root, const Expectations& expected) {
    const auto kernels = expected.own_drivers.empty() ? std::vector<Kernel>() : find_kernels(root);
    Strings faults;
    if (const auto* next = default_kernel(kernels)) {
        auto present = modules_in(next->initramfs);
        for (const auto& path : words(root.read(next->release.module_directory() / "modules.builtin").value_or("")))
            present.insert(ModuleName::of_file(path));
        for (const auto& [driver, why] : expected.own_drivers) {
            if (present.contains(driver)) continue;
            faults.push_back(
                fmt::format("the initramfs of kernel {} lacks {}: {}", next->release.str(), driver.str(), why.reason));
        }
    }
    return finding_of(faults, "the next boot has " + count_of(expected.own_drivers.size(), "driver") + " of your own",
                      "build it anew with dracut or update-initramfs", Outcome::warn);
}

}  // namespace imagebake::verifier
