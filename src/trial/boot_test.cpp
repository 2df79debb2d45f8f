#include "trial/boot_test.h"

#include <fcntl.h>
#include <fmt/core.h>

#include <array>

#include "core/interrupt.h"
#include "core/layout.h"
#include "core/process.h"
#include "disk/qemu_img.h"
#include "host/log.h"
#include "vm/firmware.h"

namespace imagebake {
namespace {

std::string qemu_for(Arch arch) { return "qemu-system-" + name_of(arch); }

struct MachineModel {
    const char* board;
    const char* emulated_cpu;
    const char* display;  // clouds' x86 machines have one, and without it a GRUB that uses gfxterm hangs
};
// By architecture.
constexpr std::array<MachineModel, 2> machine_models{{
    {.board = "q35", .emulated_cpu = "max", .display = "VGA"},
    {.board = "virt,gic-version=max", .emulated_cpu = "neoverse-n1", .display = nullptr},
}};

std::chrono::seconds usual_limit(const BootOptions& options) {
    std::chrono::seconds limit = std::chrono::minutes(10);
    const auto order = options.order.value_or(TestOrder{});
    if (order.runs_pod) limit += std::chrono::minutes(20);
    for (const auto& test : order.tests) limit += test.within;
    return limit;
}

/// Follows the console of one boot after another, until there is a verdict.
class ConsoleWatch {
public:
    ConsoleWatch(BootResult& result, const BootOptions& options)
        : result_(result), limit_(options.limit.value_or(usual_limit(options))) {
        // Just short of the command's own limit, which would end the test without showing the console.
        if (const auto left = time_left()) limit_ = *left - std::chrono::seconds(2);
        // Written as it comes, so that it is there however the test ends.
        if (!options.console_log.empty()) log_.emplace(options.console_log, O_WRONLY | O_CREAT | O_TRUNC);
    }

    [[nodiscard]] bool is_over() const { return result_.findings || !result_.trouble.empty(); }

    /// Returns with a verdict, or when the machine has asked for the one reboot that is allowed.
    void follow(Process& qemu, bool kvm) {
        std::optional<Clock::time_point> root_panic;
        while (!is_over()) {
            const bool ended = qemu.poll(std::chrono::milliseconds(200));
            const auto lines = take_lines(qemu.take_output());
            const auto& [status, out, err] = qemu.so_far();
            if (const auto complaint = kvm_complaint(err); kvm && !complaint.empty()) throw KvmFailed{complaint};
            if (ended && status != 0) throw host_failure("qemu failed: " + last_lines(err, 3));
            result_.findings = findings_on_console(lines);
            show_stages(lines);

            // Ubuntu first tries without its initrd. Where that finds no root, it reboots at once and uses the initrd.
            if (!result_.rebooted && !root_panic && has(lines, "Unable to mount root fs")) root_panic = Clock::now();
            if (ended && root_panic) {
                result_.rebooted = true;
                return;
            }
            if (root_panic ? Clock::now() - *root_panic > std::chrono::seconds(20) : has(lines, "Kernel panic"))
                result_.trouble = "the kernel panicked";
            if (ended) result_.trouble = "the machine shut down or rebooted before the verifier reported";
            if (Clock::now() - start_ > limit_)
                result_.trouble = fmt::format("the verifier did not report within {} s", limit_.count());
        }
    }

private:
    using Clock = std::chrono::steady_clock;

    static void show_stages(const std::string& text) {
        for (const auto& line : lines(text)) {
            if (line.starts_with(stage_mark)) log::info("trying " + line.substr(stage_mark.size()));
        }
    }

    /// The lines that this piece completes: a serial port delivers a few bytes at a time.
    std::string take_lines(const std::string& piece) {
        if (log_) log_->write(piece);
        for (auto* text : {&result_.console, &unfinished_}) {
            *text += piece;
            if (text->size() > 2 * mib) text->erase(0, mib);
        }
        auto lines = unfinished_.substr(0, unfinished_.rfind('\n') + 1);
        unfinished_.erase(0, lines.size());
        return lines;
    }

    BootResult& result_;
    std::chrono::seconds limit_;
    Clock::time_point start_ = Clock::now();
    std::optional<HostFile> log_;
    std::string unfinished_;
};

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
    firmware_arguments_ = *firmware;
}

Strings BootTest::qemu_command(const fs::path& overlay, const fs::path& order, DiskBus bus, bool kvm) const {
    const auto& model = machine_models.at(static_cast<std::size_t>(arch_));
    Strings command{qemu_for(arch_), "-nodefaults", "-no-user-config", "-no-reboot"};
    const auto option = [&](const std::string& name, const std::string& value) { append(command, {name, value}); };
    option("-machine", model.board);
    // With a thread for each processor, qemu may run code that an x86 kernel has just patched away, and the guest dies.
    const std::string emulation = arch_ == Arch::x86_64 ? "tcg,thread=single" : "tcg";
    option("-accel", kvm ? "kvm" : emulation);
    option("-cpu", kvm ? "host" : model.emulated_cpu);
    option("-smp", "2");
    option("-m", "2048");
    option("-nic", "none");  // so nothing can reach a metadata service
    option("-display", "none");
    if (model.display != nullptr) option("-device", model.display);
    option("-serial", "stdio");
    option("-smbios", fmt::format("type=1,serial={}", layout::boot_test_serial));  // has the verifier report in full
    if (options_.order) option("-smbios", "type=11,path=" + replace_all(order.string(), ",", ",,"));
    option("-device", "virtio-rng-pci");
    option("-drive", "if=none,id=disk,format=qcow2,cache=unsafe,file=" + qemu_path(overlay));
    append(command, qemu_devices(bus));
    append(command, firmware_arguments_);
    return command;
}

BootResult BootTest::boot(const fs::path& overlay, const fs::path& order, DiskBus bus, bool kvm) const {
    const auto command = qemu_command(overlay, order, bus, kvm);
    log::debug(join(texts(command, shell_quote), " "));
    BootResult result{.uefi = !firmware_arguments_.empty(), .bus = bus, .order = options_.order};
    ConsoleWatch console(result, options_);
    while (!console.is_over()) {
        if (result.rebooted) log::info("the first boot found no root and rebooted, as one without an initrd may");
        Process qemu(command);
        console.follow(qemu, kvm);
    }
    return result;
}

BootResult BootTest::run(const fs::path& disk, DiskFormat format, std::uint64_t size, DiskBus bus,
                         const Scratch& scratch) const {
    const log::Step step(
        fmt::format("Boot by {} from {}", firmware_arguments_.empty() ? "BIOS" : "UEFI", name_of(bus)));
    const auto order = scratch.fresh("order");
    if (options_.order) write_file(order, options_.order->text());
    return with_accelerator(arch_ == host_arch ? options_.accelerator : Accelerator::tcg,
                            [&](bool kvm) { return boot(make_overlay(disk, format, size, scratch), order, bus, kvm); });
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

Findings boot_findings(const BootResult& result) {
    if (result.findings && !result.findings->empty()) {
        auto findings = *result.findings;
        const auto judges_units = [](const Finding& finding) { return finding.check == check_name::boot_units; };
        if (failed_checks(findings).empty() && std::none_of(findings.begin(), findings.end(), judges_units)) {
            findings.insert(
                findings.begin(),
                {.outcome = Outcome::warn,
                 .detail = "the image's verifier is older than 0.2.0, and does not say whether units have failed",
                 .remedy = "bake the image again",
                 .check = std::string(check_name::boot_units)});
        }
        // A pass of the verifier alone must not count for the whole test.
        if (result.order && failed_checks(findings).empty() && findings.back().check != result.order->last_finding()) {
            findings.push_back({.outcome = Outcome::could_not_check,
                                .detail = "the verifier passed, and did not go on to test the node",
                                .remedy = "keep the console with --console-log",
                                .check = "node"});
        }
        return findings;
    }
    return {{.outcome = Outcome::fail,
             .detail = result.trouble + ". The console ends:\n" + console_tail(result.console),
             .remedy = "keep all of it with --console-log; allow more time with --timeout",
             .check = "boot"}};
}

}  // namespace imagebake
