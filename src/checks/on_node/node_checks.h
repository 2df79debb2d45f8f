#pragma once

#include "core/finding.h"

// The running node's side of checks/table.h.
namespace imagebake::on_node {

class RunningNode;

// module_checks.cpp
[[nodiscard]] Finding check_modules_present(RunningNode& node);
[[nodiscard]] Finding check_modules_loaded(RunningNode& node);
[[nodiscard]] Finding check_conntrack_sysctl(RunningNode& node);
[[nodiscard]] Finding check_ipset(RunningNode& node);
[[nodiscard]] Finding check_next_kernel(RunningNode& node);
[[nodiscard]] Finding check_module_settings(RunningNode& node);
// sysctl_checks.cpp
[[nodiscard]] Finding check_forwarding(RunningNode& node);
[[nodiscard]] Finding check_other_sysctls(RunningNode& node);
// unit_checks.cpp
[[nodiscard]] Finding check_units_masked(RunningNode& node);
[[nodiscard]] Finding check_units_disabled(RunningNode& node);
// firewall_checks.cpp
[[nodiscard]] Finding check_firewall_table(RunningNode& node);
[[nodiscard]] Finding check_nft_sets(RunningNode& node);
// foreign_rules.cpp
[[nodiscard]] Finding check_foreign_input_drop(RunningNode& node);
[[nodiscard]] Finding check_iptables_rules(RunningNode& node);
// boot_checks.cpp
[[nodiscard]] Finding check_boot_entries(RunningNode& node);
[[nodiscard]] Finding check_initramfs(RunningNode& node);
[[nodiscard]] Finding check_kernel_arguments(RunningNode& node);
// boot_units.cpp
/// It stops and starts units to see that the machine has come up, so it is for a throwaway boot alone.
[[nodiscard]] Finding check_boot_units(RunningNode& node);
// kubernetes_checks.cpp
[[nodiscard]] Finding check_runtime(RunningNode& node);
[[nodiscard]] Finding check_cgroup_driver(RunningNode& node);
[[nodiscard]] Finding check_versions(RunningNode& node);
[[nodiscard]] Finding check_pinned_images(RunningNode& node);
// hazard_checks.cpp
[[nodiscard]] Finding check_mounts(RunningNode& node);
[[nodiscard]] Finding check_hazards_of(RunningNode& node, std::string_view check);
template <const std::string_view& Name>
[[nodiscard]] Finding check_hazards(RunningNode& node) {
    return check_hazards_of(node, Name);
}

}  // namespace imagebake::on_node
