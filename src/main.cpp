#include <clocale>
#include <csignal>

#include "cli/commands.h"
#include "core/interrupt.h"
#include "report/documents.h"

namespace imagebake {
namespace {

int report_failure(const Error& error, bool as_json, const Evidence& evidence) {
    evidence.fail(error);
    (void)std::fputs(log::redact(error.what()).c_str(), stderr);
    if (as_json) (void)std::fputs(log::redact(dump(error_document(error))).c_str(), stdout);
    return static_cast<int>(error.status());
}

}  // namespace
}  // namespace imagebake

// NOLINTNEXTLINE(bugprone-exception-escape): only if reporting an error itself fails
int main(int argc, char** argv) {
    using namespace imagebake;
    (void)std::setlocale(LC_CTYPE, "C.UTF-8");  // libarchive converts names to the locale
    catch_signals();
    const Strings arguments(argv + 1, argv + argc);
    const bool as_json = asks_for_json(arguments);
    Evidence evidence(arguments);
    try {
        const auto line = parse_command_line(arguments);
        return line ? static_cast<int>(run_command(*line, evidence)) : 0;
    } catch (const Interrupted& interrupted) {
        evidence.fail(host_failure("interrupted; nothing was published"));
        (void)std::fputs("interrupted; nothing was published\n", stderr);
        (void)std::signal(interrupted.signal, SIG_DFL);
        (void)std::raise(interrupted.signal);
        return 128 + interrupted.signal;
    } catch (const Error& error) {
        return report_failure(error, as_json, evidence);
    } catch (const std::exception& error) {
        return report_failure(host_failure(error.what()), as_json, evidence);
    }
}
