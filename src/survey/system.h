#pragma once

#include "core/settings.h"
#include "packages/catalogue.h"
#include "survey/manifest.h"
#include "survey/module_index.h"

namespace imagebake {

/// What an image is, whatever the profile. Only packages and hooks change it.
struct System {
    Settings os_release;
    Arch arch = Arch::x86_64;
    std::vector<Kernel> kernels;
    std::map<KernelRelease, ModuleIndex> module_indexes;
    PackageDatabase database;
    std::vector<Package> packages;
    std::map<Package, SourcePackage> sources;
    std::shared_ptr<const Catalogue> installed;
    std::optional<Manifest> manifest;

    [[nodiscard]] std::string pretty_name() const;
    /// By its own name. Another package that provides the name does not count.
    [[nodiscard]] bool has_package(const std::string& spec) const;
};

[[nodiscard]] System read_system(const GuestReader& guest, const Scratch& scratch);

[[nodiscard]] Settings read_os_release(const GuestReader& guest);
/// From the ELF header of the guest's shell.
[[nodiscard]] Arch read_arch(const GuestReader& guest);
/// Whether the ESP holds a boot loader for this architecture at the path that needs no NVRAM, or a vendor's.
[[nodiscard]] bool has_uefi_loader(const GuestReader& guest, Arch arch);

}  // namespace imagebake
