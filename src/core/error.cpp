#include "core/error.h"

#include <cerrno>
#include <system_error>

#include "core/text.h"

namespace imagebake {
namespace {

std::string describe_all(const std::vector<Problem>& problems) {
    std::string text;
    for (const auto& problem : problems) text += describe(problem);
    return text;
}

}  // namespace

Error::Error(ExitStatus status, std::vector<Problem> problems)
    : std::runtime_error(describe_all(problems)), status_(status), problems_(std::move(problems)) {}

Error Error::no_space(std::string message, std::string hint) {
    auto error = host_failure(std::move(message), std::move(hint));
    error.no_space_ = true;
    return error;
}

Error unmet(std::string message, std::string hint) {
    return {ExitStatus::unmet, {{std::move(message), std::move(hint)}}};
}

Error bad_input(std::string message, std::string hint) {
    return {ExitStatus::bad_input, {{std::move(message), std::move(hint)}}};
}

Error host_failure(std::string message, std::string hint) {
    return {ExitStatus::host_failed, {{std::move(message), std::move(hint)}}};
}

Error system_failure(const std::string& action) {
    const int code = errno;
    const auto message = action + ": " + std::generic_category().message(code);
    return code == ENOSPC || code == EDQUOT ? Error::no_space(message, "free some space on that filesystem")
                                            : host_failure(message);
}

std::string describe(const Problem& problem, std::string_view severity) {
    std::string text = problem.where.empty() ? "" : problem.where + ": ";
    text += std::string(severity) + ": " + replace_all(problem.message, "\n", "\n    ") + "\n";
    if (!problem.hint.empty()) text += "  hint: " + replace_all(problem.hint, "\n", "\n        ") + "\n";
    return printable(text);
}

}  // namespace imagebake
