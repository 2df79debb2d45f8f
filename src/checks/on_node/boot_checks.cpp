// What this boot was given, and what the next one will be.
#include <fmt/core.h>

#include "checks/both_sides.h"
#include "checks/on_node/live.h"
#include "checks/on_node/running_node.h"

namespace imagebake::on_node {
namespace {

std::set<ModuleName> modules_in(const LiveSystem& system, const std::vector<GuestPath>& initramfs) {
    std::set<ModuleName> modules;
    const auto* const lister = find_program("lsinitramfs") ? "lsinitramfs" : "lsinitrd";
    for (const auto& file : initramfs) {
        const auto listed = system.run({lister, file.str()});
        if (listed.status != 0) throw host_failure(fmt::format("{} cannot read {}", lister, file.str()));
        for (const auto& word : words(listed.out)) {
            if (has(word, ".ko")) modules.insert(ModuleName::of_file(word));
        }
    }
    return modules;
}

}  // namespace

Finding check_boot_entries(RunningNode& node) {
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
    return weigh(faults, "each has its kernel, its initramfs and its root");
}

Finding check_initramfs(RunningNode& node) {
    auto own_drivers = node.profile.initramfs;
    std::erase_if(own_drivers, [](const auto& driver) { return driver.why.author != Author::user; });
    const auto kernels = own_drivers.empty() ? std::vector<Kernel>() : find_kernels(node.root);
    Strings faults;
    if (const auto* next = default_kernel(kernels)) {
        auto present = modules_in(node.system, next->initramfs);
        for (const auto& path :
             words(node.root.read(next->release.module_directory() / "modules.builtin").value_or("")))
            present.insert(ModuleName::of_file(path));
        for (const auto& [driver, why] : own_drivers) {
            if (present.contains(driver)) continue;
            faults.push_back(
                fmt::format("the initramfs of kernel {} lacks {}: {}", next->release.str(), driver.str(), why.reason));
        }
    }
    return finding_of(faults, "the next boot has " + count_of(own_drivers.size(), "driver") + " of your own",
                      "build it anew with dracut or update-initramfs");
}

/// This boot's arguments must be right. Those of the next one only warn.
Finding check_kernel_arguments(RunningNode& node) {
    const auto& rules = node.profile.arguments;
    const std::string remedy = "set it with grubby, or in /etc/default/grub.d and with update-grub; then reboot";
    auto faults = rules.judge(node.running, remedy, Outcome::fail);
    const auto kernels = rules.empty() ? std::vector<Kernel>() : find_kernels(node.root);
    if (const auto* next = default_kernel(kernels); next != nullptr && !next->entry.empty())
        append(faults, rules.judge(*next, remedy, Outcome::warn));
    return judge_kernel_arguments(node.scene(), node.profile.hazards, rules, faults);
}

}  // namespace imagebake::on_node
