#pragma once

#include "core/finding.h"
#include "core/why.h"
#include "system/modules.h"

namespace imagebake {

/// A wanted module that one kernel cannot load.
struct MissingModule {
    Kernel kernel;
    Wanted<ModuleName> module;
    ModuleProof proof;

    [[nodiscard]] bool is_locked_out() const { return proof.state == ModuleProof::State::locked_out; }
    [[nodiscard]] bool is_blocked() const { return proof.state == ModuleProof::State::blocked || is_locked_out(); }
};

/// How to get the modules that are locked out.
[[nodiscard]] std::string way_past_lock(const std::vector<MissingModule>& missing);

/// The modules that a profile wants. An image and a node differ only in how they prove one, and in how to install it.
struct WantedModules {
    std::vector<Wanted<ModuleName>> modules;
    std::function<ModuleProof(const Kernel&, const ModuleName&)> prove;
    std::function<std::string(const Kernel&)> how_to_install;

    [[nodiscard]] std::vector<MissingModule> missing_from(const Kernel& kernel) const;
    /// One line for all modules that fail for the same cause and with the same symptom; a pass saying `fine` if none.
    [[nodiscard]] Finding describe(const std::vector<MissingModule>& missing, std::string fine, Outcome severity) const;
    /// The check `next-kernel`.
    [[nodiscard]] Finding check_next_kernel(const std::vector<Kernel>& kernels) const;
};

}  // namespace imagebake
