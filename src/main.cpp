#include <clocale>
#include <csignal>

#include "cli/commands.h"
#include "core/interrupt.h"
#include "report/render.h"

namespace imagebake {
namespace {

ExitStatus dispatch(Options options) {
    log::set_level(options.verbosity);
    // A boot test has a time limit of its own, after which it shows the console.
    if (options.timeout && options.command != CommandName::boot_test) set_time_limit(*options.timeout);
    if (!options.lock.empty()) options.packages.lock = Lock::read(options.lock);
    switch (options.command) {
        case CommandName::apply: return run_apply(options);
        case CommandName::plan: return run_plan(options);
        case CommandName::check: return run_check(options);
        case CommandName::boot_test: return run_boot_test(options);
        case CommandName::profiles: return run_profiles(options);
        case CommandName::ports: return run_ports(options);
        case CommandName::doctor: return run_doctor(options);
    }
    throw std::logic_error("a command has no handler");
}

int report_failure(const Error& error, bool as_json) {
    (void)std::fputs(log::redact(error.what()).c_str(), stderr);
    const Json document{
        {"schema", schema_version}, {"exit_status", error.status()}, {"errors", problems_json(error.problems())}};
    if (as_json) (void)std::fputs(log::redact(dump(document)).c_str(), stdout);
    return static_cast<int>(error.status());
}

}  // namespace
}  // namespace imagebake

// NOLINTNEXTLINE(bugprone-exception-escape): only if reporting an error itself fails
int main(int argc, char** argv) {
    using namespace imagebake;
    (void)std::setlocale(LC_CTYPE, "C.UTF-8");  // libarchive converts names to the locale
    catch_signals();
    bool as_json = false;
    try {
        const auto options = parse_command_line(argc, argv);
        as_json = options && options->json;
        return options ? static_cast<int>(dispatch(*options)) : 0;
    } catch (const Interrupted& interrupted) {
        (void)std::fputs("interrupted; nothing was published\n", stderr);
        (void)std::signal(interrupted.signal, SIG_DFL);
        (void)std::raise(interrupted.signal);
        return 128 + interrupted.signal;
    } catch (const Error& error) {
        return report_failure(error, as_json);
    } catch (const std::exception& error) {
        return report_failure(host_failure(error.what()), as_json);
    }
}
