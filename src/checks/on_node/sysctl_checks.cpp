// The kernel's settings, as they are in force.
#include <fmt/core.h>

#include "checks/on_node/live.h"
#include "checks/on_node/running_node.h"
#include "core/layout.h"

namespace imagebake::on_node {
namespace {

/// Empty if the setting is as wanted.
std::string sysctl_fault(RunningNode& node, const SysctlKey& key, const std::string& wanted) {
    const auto live = live_sysctl(node.system, node.sysctls(), key);
    if (!live) return key.str() + " cannot be read";
    if (same_sysctl_value(live->value, wanted)) return {};
    auto origin =
        live->file.is_within("/proc"_guest) ? "no file sets that, so a program did" : "set by " + live->where.str();
    if (!live->service.empty()) origin += ", which " + live->service + " applies";
    return fmt::format("{} is {}, not {} ({})", key.str(), live->value, wanted, origin);
}

Finding check_sysctls(RunningNode& node, bool forwarding) {
    Strings faults;
    std::size_t count = 0;
    for (const auto& [sysctl, why] : node.profile.sysctls) {
        if (sysctl.key.is_forwarding() != forwarding ||
            (sysctl.key.path().starts_with("net/ipv6/") && !node.system.exists("/proc/sys/net/ipv6"_guest)))
            continue;
        ++count;
        for (const auto& key : matching_sysctls(node.system, sysctl.key)) {
            auto fault = sysctl_fault(node, key, sysctl.value);
            if (fault.empty() && key.same_setting(SysctlKey(ipv4_forwarding)) && sysctl.value == "1")
                fault = sysctl_fault(node, SysctlKey(forwarding_of_new_interfaces), "1");
            if (!fault.empty()) faults.push_back(fault + ": " + why.reason);
        }
    }
    return finding_of(
        faults, count_of(count, "setting") + " in force",
        fmt::format("run '/usr/lib/systemd/systemd-sysctl {}', and remove what changed it", layout::sysctls));
}

}  // namespace

Finding check_forwarding(RunningNode& node) { return check_sysctls(node, true); }

Finding check_other_sysctls(RunningNode& node) { return check_sysctls(node, false); }

}  // namespace imagebake::on_node
