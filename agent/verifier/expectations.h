#pragma once

#include "core/unit_name.h"
#include "core/why.h"
#include "manifest/kubernetes.h"
#include "system/arguments.h"
#include "system/hazard.h"
#include "system/module_options.h"
#include "system/modules.h"
#include "system/sysctls.h"

namespace imagebake::verifier {

struct ExpectedSysctl {
    SysctlKey key;
    std::string value;
};

/// What the manifest says that this node should be like.
struct Expectations {
    std::string profile;
    std::vector<Wanted<ModuleName>> load;
    std::vector<Wanted<ModuleName>> modules;  // those to load, and those that need only exist
    std::string module_package;               // with {variant}, {version} and {release} still in it
    std::vector<Wanted<ExpectedSysctl>> sysctls;
    std::vector<Wanted<std::string>> masked;
    std::vector<Wanted<UnitName>> disabled;
    std::vector<Wanted<std::string>> enabled;
    std::vector<Wanted<std::string>> needs_cloud;  // globs of units
    std::vector<Wanted<ModuleName>> blocked;
    std::vector<ModuleOption> options;
    std::vector<Wanted<ModuleName>> own_drivers;  // those that the user wants in the initramfs
    ArgumentRules arguments;
    Settings labels;
    std::string firewall_mode;
    std::string ruleset_fnv1a;
    std::optional<int> cilium_settle;
    std::vector<Hazard> hazards;
    std::vector<GuestPath> files;  // those that the bake wrote
    std::optional<BakedKubernetes> kubernetes;
    std::vector<BakedImage> images;

    /// Throws if the manifest is missing or damaged.
    static Expectations read(const GuestReader& root);
};

}  // namespace imagebake::verifier
