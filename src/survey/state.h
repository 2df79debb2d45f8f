#pragma once

#include "profile/profile.h"
#include "survey/firewalls.h"
#include "survey/system.h"
#include "survey/units.h"

namespace imagebake {

/// Which kernels must have the modules.
enum class KernelScope { all, default_only };

struct ModuleFinding {
    Kernel kernel;
    Wanted<ModuleName> module;
    ModuleProof proof;

    /// "kernel R: module M is not on disk", and why it matters.
    [[nodiscard]] std::string describe() const;
};

/// How an image stands with all that a profile cares about.
struct State {
    std::vector<ModuleFinding> modules;  // for every kernel
    std::set<ModuleName> loaded_at_boot;
    SysctlFiles sysctls;
    std::map<UnitName, UnitState> units;
    std::vector<OtherFirewall> firewalls;
    std::map<std::string, std::uint32_t> users;
    std::map<std::string, std::uint32_t> groups;
    std::set<GuestPath> existing;  // of the paths that `if_exists` asks about

    /// The modules that fail under the kernels in scope.
    [[nodiscard]] std::vector<ModuleFinding> failing_modules(KernelScope scope) const;
};

[[nodiscard]] State read_state(const GuestReader& guest, const System& system, const Profile& profile);

}  // namespace imagebake
