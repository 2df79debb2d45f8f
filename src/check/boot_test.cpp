#include "check/boot_test.h"

#include <fmt/core.h>

#include "core/layout.h"
#include "core/process.h"
#include "disk/input.h"
#include "guest/host_support.h"
#include "host/log.h"

namespace imagebake {
namespace {

std::string qemu_for(Arch arch) { return "qemu-system-" + name_of(arch); }
std::string qemu_path(const fs::path& path) { return replace_all(path.string(), ",", ",,"); }

}  // namespace

BootTest::BootTest(Arch arch, BootModes modes, BootOptions options) : arch_(arch), options_(std::move(options)) {
    const bool x86 = arch == Arch::x86_64;
    if (!find_program(qemu_for(arch)))
        throw host_failure("a boot test needs " + qemu_for(arch),
                           x86 ? "sudo apt-get install qemu-system-x86" : "sudo apt-get install qemu-system-arm");
    if (!x86 && options_.firmware == FirmwareChoice::bios)
        throw bad_input("an aarch64 image boots only by UEFI", "leave out --firmware");
    const auto firmware = find_firmware(arch);
    const bool by_bios = options_.firmware == FirmwareChoice::automatic
                             ? x86 && (!modes.uefi || (!firmware && modes.bios))
                             : options_.firmware == FirmwareChoice::bios;
    if (by_bios) return;
    if (!firmware)
        throw host_failure("a boot test of this image needs UEFI firmware",
                           x86 ? "sudo apt-get install ovmf" : "sudo apt-get install qemu-efi-aarch64");
    firmware_arguments_ =
        firmware->variables.empty()
            ? Strings{"-bios", firmware->code}
            : Strings{"-drive", "if=pflash,format=raw,readonly=on,file=" + qemu_path(firmware->code), "-drive",
                      "if=pflash,format=raw,snapshot=on,file=" + qemu_path(firmware->variables)};
}

BootResult BootTest::boot(const fs::path& overlay, bool kvm) const {
    const bool x86 = arch_ == Arch::x86_64;
    // The serial number tells the verifier to report in full. Without a card, nothing can reach a metadata service.
    Strings command{qemu_for(arch_),
                    "-nodefaults",
                    "-no-user-config",
                    "-display",
                    "none",
                    "-nic",
                    "none",
                    "-no-reboot",
                    "-machine",
                    x86 ? "q35" : "virt,gic-version=max",
                    "-accel",
                    kvm ? "kvm" : "tcg",
                    "-cpu",
                    kvm   ? "host"
                    : x86 ? "max"
                          : "neoverse-n1",
                    "-smp",
                    "2",
                    "-m",
                    "2048",
                    "-serial",
                    "stdio",
                    "-smbios",
                    fmt::format("type=1,serial={}", layout::boot_test_serial),
                    "-device",
                    "virtio-rng-pci",
                    "-drive",
                    "if=none,id=disk,format=qcow2,cache=unsafe,file=" + qemu_path(overlay),
                    "-device",
                    "virtio-blk-pci,drive=disk,bootindex=0"};
    append(command, firmware_arguments_);
    log::debug(join(texts(command, shell_quote), " "));

    BootResult result{!firmware_arguments_.empty()};
    Process qemu(command);
    const auto start = std::chrono::steady_clock::now();
    for (std::size_t seen = 0; !result.findings && result.trouble.empty();) {
        const bool ended = qemu.poll(std::chrono::milliseconds(200));
        const auto& [status, out, err] = qemu.so_far();
        if (const auto complaint = kvm_complaint(err); kvm && !complaint.empty()) throw KvmFailed{complaint};
        if (ended && status != 0) throw host_failure("qemu failed: " + last_lines(err, 3));
        // Only whole new lines are searched: a serial port delivers a few bytes at a time.
        const auto fresh = std::string_view(out).substr(std::min(seen, out.size()));
        const auto whole = fresh.substr(0, fresh.rfind('\n') + 1);
        seen = out.size() - fresh.size() + whole.size();
        result.findings = findings_on_console(whole);
        if (has(whole, "Kernel panic")) result.trouble = "the kernel panicked";
        if (ended) result.trouble = "the machine shut down or rebooted before the verifier reported";
        if (std::chrono::steady_clock::now() - start > options_.limit)
            result.trouble = fmt::format("the verifier did not report within {} s", options_.limit.count());
    }
    result.console = qemu.so_far().out;
    return result;
}

BootResult BootTest::run(const fs::path& disk, DiskFormat format, std::uint64_t size, const Scratch& scratch) const {
    const log::Step step(fmt::format("Boot by {}", firmware_arguments_.empty() ? "BIOS" : "UEFI"));
    auto result = with_accelerator(arch_ == host_arch ? options_.accelerator : Accelerator::tcg,
                                   [&](bool kvm) { return boot(make_overlay(disk, format, size, scratch), kvm); });
    if (!options_.console_log.empty()) write_file(options_.console_log, result.console);
    return result;
}

std::optional<Findings> findings_on_console(std::string_view console) {
    for (const auto& line : lines(console)) {
        const auto mark = line.find(layout::report_mark);
        if (mark == std::string::npos) continue;
        try {
            return findings_from_json(parse_json(line.substr(mark + layout::report_mark.size())).at("checks"));
        } catch (const Json::exception&) {
            log::debug("a report on the console is garbled; waiting for its next copy");
        }
    }
    return std::nullopt;
}

std::string console_tail(std::string_view console) {
    std::string plain;
    for (std::size_t i = console.size() - std::min<std::size_t>(console.size(), 16 * kib); i < console.size(); ++i) {
        if (console.substr(i).starts_with("\033[")) {
            i = std::min(console.find_first_not_of("0123456789;?=!", i + 2), console.size());
        } else {
            plain += console[i];
        }
    }
    return last_lines(join(words(plain, "\r\n"), "\n"), 25);
}

}  // namespace imagebake
