#pragma once

#include "core/finding.h"
#include "host/run.h"
#include "trial/node_order.h"
#include "vm/machine.h"

namespace imagebake {

struct BootResult {
    bool uefi = false;
    DiskBus bus = DiskBus::virtio_blk;
    bool rebooted = false;               // once, after a first boot that did not find its root
    std::optional<Findings> findings{};  // nothing if the verifier never spoke
    std::string trouble{};               // what cut the test short, if anything did
    std::string console{};
    std::optional<NodeOrder> order{};
};

struct BootOptions {
    Accelerator accelerator = Accelerator::automatic;
    FirmwareChoice firmware = FirmwareChoice::automatic;
    std::optional<std::chrono::seconds> limit{};  // unless the whole command has one
    fs::path console_log{};
    std::optional<DiskBus> bus{};
    std::optional<NodeOrder> order{};  // for what follows a pass
    /// Gets the machine, with its agent, once the result is known, whatever that is.
    std::function<void(const BootResult&, Machine&)> afterwards{};
};

/// The test of one kind of image. Making it throws if this host lacks what that takes.
class BootTest {
public:
    BootTest(Arch arch, BootModes modes, BootOptions options);

    /// Cold-boots a throwaway overlay, with no network card, until the verifier reports. Then the node test follows,
    /// if one was ordered.
    [[nodiscard]] BootResult try_disk(const fs::path& disk, DiskFormat format, std::uint64_t size, DiskBus bus,
                                      Run& run) const;

private:
    [[nodiscard]] bool needs_agent() const { return options_.order || options_.afterwards; }
    [[nodiscard]] BootResult boot(const BootDisk& disk, bool kvm, Run& run) const;

    Arch arch_;
    BootOptions options_;
    Firmware firmware_;
};

/// The findings of a boot. If it was cut short, the last one says why.
[[nodiscard]] Findings boot_findings(const BootResult& result);
/// The findings in the verifier's report on a console, once one has arrived whole.
[[nodiscard]] std::optional<Findings> findings_on_console(std::string_view console);

}  // namespace imagebake
