#pragma once

#include "core/settings.h"
#include "core/why.h"
#include "system/modules.h"

namespace imagebake {

/// A parameter with which a module is loaded.
struct ModuleOption {
    ModuleName module;
    std::string name;
    std::string value;
    Why why{};

    /// As the kernel's command line spells it, without the value.
    [[nodiscard]] std::string key() const { return module.str() + "." + name; }
};

/// The setting that wins: the kernel's command line, else the last in modprobe.d, which a built-in module never sees.
[[nodiscard]] std::optional<ConfigLine> winning_option(const GuestReader& guest, const Kernel& kernel,
                                                       const ModuleOption& option, bool is_built_in);
/// The kernel prints a truth value as Y or N, and a number in decimal, however they were given.
[[nodiscard]] bool same_option_value(const std::string& one, const std::string& other);

}  // namespace imagebake
