#pragma once

#include <map>
#include <set>

#include "core/place.h"
#include "system/kernels.h"

namespace imagebake {

/// A module's name or alias. The kernel treats '-' and '_' alike, so it is kept with '_'.
class ModuleName {
public:
    explicit ModuleName(std::string_view text) : text_(replace_all(text, "-", "_")) {}
    /// The module in "kernel/net/bridge/br_netfilter.ko.xz".
    static ModuleName of_file(std::string_view path);

    [[nodiscard]] const std::string& str() const { return text_; }
    auto operator<=>(const ModuleName&) const = default;

private:
    std::string text_;
};

struct ModuleAlias {
    std::string pattern;
    ModuleName module;
};

/// What depmod knows about one kernel.
struct ModuleIndex {
    std::map<ModuleName, Strings> files;  // the module's own file first, then those that it needs
    std::set<ModuleName> built_in;
    std::vector<ModuleAlias> aliases;

    /// Takes lines of the form "file: file...".
    void add_dependencies(std::string_view text);
    /// Takes lines of the form "alias pattern module".
    void add_aliases(std::string_view text);
    /// Takes the text of modules.builtin and modules.builtin.modinfo.
    void add_built_in(std::string_view list, std::string_view information);
    [[nodiscard]] bool knows(const ModuleName& name) const { return files.contains(name) || built_in.contains(name); }
};

inline constexpr std::string_view modules_disabled = "kernel.modules_disabled";

/// What modprobe.d, the sysctl files and the kernel's command line say.
struct ModulePolicy {
    struct Block {
        std::string pattern;
        bool stops_dependents;  // a blacklisted module still loads when another one needs it
        std::string text;
        Place where;
    };
    std::vector<Block> blocks;
    std::vector<ModuleAlias> aliases;
    std::optional<Block> lock;  // after it, the kernel loads no module at all
    std::set<ModuleName> loaded_before_lock;

    /// Whether a block stops the module even when another one needs it.
    [[nodiscard]] bool keeps_out(const ModuleName& name) const;
};
[[nodiscard]] ModulePolicy read_module_policy(const GuestReader& guest, const Kernel& kernel);

struct ModuleProof {
    enum class State { loadable, built_in, missing, blocked, locked_out };
    State state = State::missing;
    std::vector<ModuleName> modules{};  // what the name stands for
    std::string detail{};               // why it is missing or blocked
    Place where{};                      // of the block

    [[nodiscard]] bool holds() const { return state == State::loadable || state == State::built_in; }
};

/// Whether modprobe would load `name` under this kernel: it and all that it needs are there, and nothing blocks them.
[[nodiscard]] ModuleProof prove_module(const GuestReader& guest, const KernelRelease& release, const ModuleIndex& index,
                                       const ModulePolicy& policy, const ModuleName& name);

/// The modules that systemd loads at boot.
[[nodiscard]] std::set<ModuleName> modules_loaded_at_boot(const GuestReader& guest);

}  // namespace imagebake
