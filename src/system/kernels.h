#pragma once

#include "core/finding.h"
#include "core/place.h"
#include "core/reader.h"

namespace imagebake {

/// What `uname -r` prints under a kernel.
class KernelRelease {
public:
    explicit KernelRelease(std::string text) : text_(std::move(text)) {}

    [[nodiscard]] const std::string& str() const { return text_; }
    /// "-64k" for 6.12.0-55.el10.aarch64+64k, as in EL's package names; empty for the standard kernel.
    [[nodiscard]] std::string variant() const;
    /// What tells kernels of one version apart: the variant, or an ending such as "-cloud-amd64" or "-aws".
    [[nodiscard]] std::string flavour() const;
    /// The release without its variant.
    [[nodiscard]] std::string version() const;
    /// As rpm or dpkg orders the kernels' packages.
    [[nodiscard]] bool is_older_than(const KernelRelease& other) const;
    /// Whether only older kernels have such a package. From 7.0 on, Ubuntu has all modules in linux-modules.
    [[nodiscard]] bool lacks_package(std::string_view name) const;
    /// Replaces {release}, {version} and {variant} in a package's name.
    [[nodiscard]] std::string fill_in(std::string_view pattern) const;
    [[nodiscard]] GuestPath module_directory() const { return "/lib/modules"_guest / text_; }

    auto operator<=>(const KernelRelease&) const = default;

private:
    std::string text_;
};

/// Which kernels must have the modules.
enum class KernelScope { all, default_only };

/// A kernel that the image can boot.
struct Kernel {
    KernelRelease release;
    bool is_default = false;
    std::string command_line{};
    Place entry{};                       // of the command line, if a boot entry gives one
    std::vector<GuestPath> initramfs{};  // the files that the entry names, whether they exist or not

    [[nodiscard]] bool is_in(KernelScope scope) const { return scope == KernelScope::all || is_default; }
};

/// Every kernel that a BLS entry, grub.cfg, /boot or the ESP offers, newest first. Exactly one is the default.
[[nodiscard]] std::vector<Kernel> find_kernels(const GuestReader& guest);

/// Null if there is no kernel.
[[nodiscard]] const Kernel* default_kernel(const std::vector<Kernel>& kernels);
/// Where grub.cfg and grubenv are.
[[nodiscard]] GuestPath grub_directory(const GuestReader& guest);

// Boot entries that cannot work. The default one fails, and any other warns.
[[nodiscard]] Faults entries_without_kernel(const GuestReader& guest);
/// `exists` is asked about a source such as UUID=....
[[nodiscard]] Faults entries_without_root(const std::vector<Kernel>& kernels,
                                          const std::function<bool(const std::string&)>& exists);

/// "file: root=/dev/sda1" for each boot setting that names its root by a name that a disk has only in the appliance.
[[nodiscard]] Strings entries_naming_devices(const GuestReader& guest);

}  // namespace imagebake
