#pragma once

#include "host/scratch.h"
#include "system/modules.h"

namespace imagebake {

/// The modules in one kernel's initramfs.
struct Initramfs {
    std::set<ModuleName> modules{};
    std::set<ModuleName> disk_drivers{};  // those among them by which a machine reaches its disks
    std::set<GuestPath> identity{};       // the image's files of which it has a copy that names one machine
    std::string trouble{};                // why it could not be read to its end
};

/// Reads the initramfs of an image's kernels, each file once: they are large, and come through the appliance.
class InitramfsReader {
public:
    InitramfsReader(const GuestReader& guest, const Scratch& scratch) : guest_(guest), scratch_(scratch) {}

    [[nodiscard]] Initramfs read(const Kernel& kernel);
    /// Says that a file has changed.
    void forget(const GuestPath& resolved) { files_.erase(resolved); }

private:
    struct Listing {
        Strings modules;  // their paths
        std::set<GuestPath> identity;
        std::string trouble;
    };
    static void scan(const fs::path& path, Listing& listing);
    const Listing& list(const GuestPath& file);

    const GuestReader& guest_;
    const Scratch& scratch_;
    std::map<GuestPath, Listing> files_;
};

enum class InitramfsBuilder { initramfs_tools, dracut };
[[nodiscard]] std::optional<InitramfsBuilder> initramfs_builder(const GuestReader& guest);

/// Whether the kernel can use a driver before it has its root: it is built in, or in the initramfs with all it needs.
/// The initramfs is read only if that takes it.
[[nodiscard]] bool has_early_driver(const Kernel& kernel, const ModuleIndex& index, InitramfsReader& reader,
                                    const ModuleName& driver);

}  // namespace imagebake
