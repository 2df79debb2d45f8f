#pragma once

#include "core/arch.h"
#include "core/finding.h"
#include "disk/format.h"
#include "guest/accelerator.h"
#include "host/scratch.h"
#include "system/test_order.h"
#include "vm/disk_bus.h"

namespace imagebake {

/// How an image can boot.
struct BootModes {
    bool uefi = false;
    bool bios = false;

    /// In the words of AWS's register-image.
    [[nodiscard]] std::string str() const {
        if (uefi) return bios ? "uefi-preferred" : "uefi";
        return bios ? "legacy-bios" : "none";
    }
};

enum class FirmwareChoice { automatic, uefi, bios };

struct BootOptions {
    Accelerator accelerator = Accelerator::automatic;
    FirmwareChoice firmware = FirmwareChoice::automatic;
    std::optional<std::chrono::seconds> limit{};  // unless the whole command has one
    fs::path console_log{};
    std::optional<DiskBus> bus{};
    std::optional<TestOrder> order{};  // for what follows a pass
};

struct BootResult {
    bool uefi = false;
    DiskBus bus = DiskBus::virtio_blk;
    bool rebooted = false;               // once, after a first boot that did not find its root
    std::optional<Findings> findings{};  // nothing if the verifier never spoke
    std::string trouble{};               // then: what happened instead
    std::string console{};
    std::optional<TestOrder> order{};
};

/// A machine that can boot one kind of image. Making it throws if this host lacks what that takes.
class BootTest {
public:
    BootTest(Arch arch, BootModes modes, BootOptions options);

    /// Cold-boots a throwaway overlay through its own boot loader, with no network card, until the verifier reports.
    [[nodiscard]] BootResult run(const fs::path& disk, DiskFormat format, std::uint64_t size, DiskBus bus,
                                 const Scratch& scratch) const;

private:
    [[nodiscard]] Strings qemu_command(const fs::path& overlay, const fs::path& order, DiskBus bus, bool kvm) const;
    [[nodiscard]] BootResult boot(const fs::path& overlay, const fs::path& order, DiskBus bus, bool kvm) const;

    Arch arch_;
    BootOptions options_;
    std::vector<std::string> firmware_arguments_;
};

/// The findings of a boot, or one finding that says why there are none.
[[nodiscard]] Findings boot_findings(const BootResult& result);
/// The findings in the verifier's report on a console, once one has arrived whole.
[[nodiscard]] std::optional<Findings> findings_on_console(std::string_view console);
/// The console's last lines, without its escape sequences.
[[nodiscard]] std::string console_tail(std::string_view console);

}  // namespace imagebake
