#pragma once

#include "system/live_system.h"
#include "system/modules.h"
#include "system/sysctls.h"

namespace imagebake::on_node {

/// One kernel's modules, from depmod's text files, since a node need not have libkmod.
class TextIndex {
public:
    TextIndex(const GuestReader& root, KernelRelease release);
    [[nodiscard]] ModuleProof prove(const ModulePolicy& policy, const ModuleName& name);

private:
    [[nodiscard]] std::string text_of(const char* file) const;

    const GuestReader& root_;
    KernelRelease release_;
    ModuleIndex index_;
    bool has_aliases_ = false;
};

/// Asks the kernel what `ipset list` asks first. Returns 0, or the errno with which it refuses.
[[nodiscard]] int ask_ipset_protocol();

/// The key itself, or what its globs match under /proc/sys.
[[nodiscard]] std::vector<SysctlKey> matching_sysctls(const LiveSystem& system, const SysctlKey& key);

}  // namespace imagebake::on_node
