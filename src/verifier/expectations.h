#pragma once

#include "node/modules.h"
#include "node/sysctls.h"

namespace imagebake::verifier {

template <typename Thing>
struct Expected {
    Thing what;
    std::string reason;
};

struct ExpectedSysctl {
    SysctlKey key;
    std::string value;
};

/// What the manifest says that this node should be like.
struct Expectations {
    std::string profile;
    std::vector<Expected<ModuleName>> load;
    std::vector<Expected<ModuleName>> modules;  // those to load, and those that need only exist
    std::string module_package;                 // with {variant}, {version} and {release} still in it
    std::vector<Expected<ExpectedSysctl>> sysctls;
    std::vector<Expected<std::string>> masked;
    std::string firewall_mode;
    std::string ruleset_fnv1a;
    std::optional<int> cilium_settle;

    /// Throws if the manifest is missing or damaged.
    static Expectations read(const GuestReader& root);
};

}  // namespace imagebake::verifier
