#include "trial/boot_test.h"

#include <fmt/core.h>

#include "core/interrupt.h"
#include "core/layout.h"
#include "host/locations.h"
#include "host/log.h"
#include "trial/node_test.h"

namespace imagebake {
namespace {

std::chrono::seconds limit_of(const BootOptions& options, const Run& run) {
    // Just short of the command's own limit, which would end the test without showing the console.
    if (const auto left = run.time_left()) return *left - std::chrono::seconds(2);
    if (options.limit) return *options.limit;
    std::chrono::seconds limit = std::chrono::minutes(10);
    const auto order = options.order.value_or(NodeOrder{});
    if (order.pod) limit += std::chrono::minutes(20);
    for (const auto& test : order.tests) limit += test.within;
    return limit;
}

/// Follows the console until the verifier has reported, or will not.
void await_report(Machine& machine, const TimeLimit& limit, BootResult& result) {
    using Clock = std::chrono::steady_clock;
    std::optional<Clock::time_point> root_panic;
    while (result.trouble.empty()) {
        const auto lines = machine.poll(std::chrono::milliseconds(200));
        result.findings = findings_on_console(lines);
        if (result.findings) return;

        // Ubuntu first tries without its initrd. Where that finds no root, it reboots at once and uses the initrd.
        if (!result.rebooted && !root_panic && has(lines, "Unable to mount root fs")) root_panic = Clock::now();
        if (machine.is_off() && root_panic) {
            log::info("the first boot found no root and rebooted, as one without an initrd may");
            result.rebooted = true;
            root_panic.reset();
            machine.restart();
            continue;
        }
        if (root_panic ? Clock::now() - *root_panic > std::chrono::seconds(20) : has(lines, "Kernel panic"))
            result.trouble = "the kernel panicked";
        if (machine.is_off()) result.trouble = "the machine shut down or rebooted before the verifier reported";
        if (limit.has_passed())
            result.trouble = fmt::format("the verifier did not report within {} s", limit.length.count());
    }
}

bool has_passed(const BootResult& result) { return failed_checks(boot_findings(result)).empty(); }

}  // namespace

BootTest::BootTest(Arch arch, BootModes modes, BootOptions options) : arch_(arch), options_(std::move(options)) {
    require_qemu(arch);
    firmware_ = choose_firmware(arch, modes, options_.firmware);
    if (needs_agent()) (void)trial_program(arch);
}

BootResult BootTest::boot(const BootDisk& disk, bool kvm, Run& run) const {
    std::optional<Step> step(
        std::in_place, run,
        fmt::format("Boot by {} from {}", firmware_.is_uefi() ? "UEFI" : "BIOS", name_of(disk.bus)));
    Machine machine(disk,
                    {.arch = arch_,
                     .firmware = firmware_,
                     .uses_kvm = kvm,
                     .serial_number = std::string(layout::boot_test_serial),  // has the verifier report in full
                     .console_log = options_.console_log,
                     .has_agent = needs_agent(),
                     .appliance = options_.accelerator},
                    run);
    const TimeLimit limit{.length = limit_of(options_, run)};
    BootResult result{.uefi = firmware_.is_uefi(), .bus = disk.bus, .order = options_.order};
    await_report(machine, limit, result);
    if (options_.order && has_passed(result)) {
        const auto node = test_node(machine, *options_.order, limit);
        append(result.findings.value(), node.findings);
        result.trouble = node.trouble;
    }
    result.console = machine.console().text();
    step.reset();
    if (options_.afterwards) options_.afterwards(result, machine);
    return result;
}

BootResult BootTest::try_disk(const fs::path& disk, DiskFormat format, std::uint64_t size, DiskBus bus,
                              Run& run) const {
    return with_accelerator(arch_ == host_arch ? options_.accelerator : Accelerator::tcg, [&](bool kvm) {
        return boot({.file = disk, .format = format, .size = size, .bus = bus}, kvm, run);
    });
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

Findings boot_findings(const BootResult& result) {
    auto findings = result.findings.value_or(Findings());
    if (findings.empty() || !result.trouble.empty()) {
        findings.push_back({.outcome = Outcome::fail,
                            .detail = result.trouble + ". The console ends:\n" + console_tail(result.console),
                            .remedy = "keep all of it with --console-log; allow more time with --timeout",
                            .check = "boot"});
    }
    const auto judges_units = [](const Finding& finding) { return finding.check == check_name::boot_units; };
    if (failed_checks(findings).empty() && std::none_of(findings.begin(), findings.end(), judges_units)) {
        findings.insert(
            findings.begin(),
            {.outcome = Outcome::warn,
             .detail = "the image's verifier is older than 0.2.0, and does not say whether units have failed",
             .remedy = "bake the image again",
             .check = std::string(check_name::boot_units)});
    }
    return findings;
}

}  // namespace imagebake
