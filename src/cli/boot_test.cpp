#include "cli/commands.h"
#include "cli/session.h"
#include "core/layout.h"
#include "report/render.h"

namespace imagebake {
namespace {

/// Looks inside first: an unbaked image would only be found out at the time limit.
std::pair<BootTest, DiskBus> machine_for(const Options& options, const InputDisk& input, const Scratch& scratch) {
    Session session(options, input, scratch);
    if (!session.guest().is(FileType::file, GuestPath(layout::verifier)))
        throw unmet("the image is not baked, so no verifier would report", "run 'imagebake apply' first");
    const auto system = session.read_system();
    return {BootTest(system.arch, session.boot_modes(system.arch), options.boot), session.disk_bus(system)};
}

}  // namespace

ExitStatus run_boot_test(Options options) {
    check_before_starting(options);
    options.boot.limit = options.timeout.value_or(options.boot.limit);
    const Scratch scratch;
    const auto input = open_input(options.image, options.input, scratch);
    const auto [machine, bus] = machine_for(options, input, scratch);
    const auto result = machine.run(input.path, input.format, input.size, bus, scratch);
    const auto findings = boot_findings(result);
    const auto failed = failed_checks(findings);

    if (!options.junit.empty()) write_file(options.junit, junit_xml({{"imagebake.boot", findings}}));
    if (options.json) {
        print(dump({{"schema", schema_version},
                    {"result", failed.empty() ? "pass" : "fail"},
                    {"firmware", result.uefi ? "uefi" : "bios"},
                    {"disk_bus", name_of(result.bus)},
                    {"rebooted", result.rebooted},
                    {"failed", failed},
                    {"checks", findings_json(findings)}}));
    } else {
        print(findings_text(findings) +
              (failed.empty() ? "imagebake-verify: PASS\n" : "imagebake-verify: FAIL " + join(failed, " ") + "\n"));
    }
    return failed.empty() ? ExitStatus::ok : ExitStatus::unmet;
}

}  // namespace imagebake
