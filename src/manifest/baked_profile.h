#pragma once

#include "core/traffic.h"
#include "core/unit_name.h"
#include "system/arguments.h"
#include "system/hazard.h"
#include "system/module_options.h"
#include "system/sysctls.h"

namespace imagebake {

/// What a node must know of the profile in its manifest. A node has no YAML and no shipped profiles, so it cannot
/// make a whole `Profile`.
struct BakedProfile {
    struct Setting {
        SysctlKey key;
        std::string value;
    };

    std::vector<Wanted<ModuleName>> load{};
    std::vector<Wanted<ModuleName>> require{};
    std::vector<Wanted<ModuleName>> initramfs{};
    std::vector<Wanted<ModuleName>> block{};
    std::vector<ModuleOption> module_options{};
    std::string module_package{};  // with {variant}, {version} and {release} still in it
    ArgumentRules arguments{};
    std::vector<Wanted<Setting>> sysctls{};
    std::vector<Wanted<std::string>> mask{};
    std::vector<Wanted<std::string>> enable{};
    std::vector<Wanted<UnitName>> disable{};
    FirewallMode firewall_mode = FirewallMode::none;
    std::vector<Wanted<std::string>> needs_cloud{};  // globs of units
    std::optional<int> cilium_settle{};              // in seconds
    std::vector<Hazard> hazards{};
    Settings labels{};

    /// Takes `Manifest::profile`. Throws bad input, or a JSON exception, for what no bake has written.
    static BakedProfile from_manifest(const Json& profile);
};

}  // namespace imagebake
