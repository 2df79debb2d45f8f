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

Error::Error(ExitStatus status, std::vector<Problem> problems, ErrorKind kind)
    : std::runtime_error(describe_all(problems)), status_(status), kind_(kind), problems_(std::move(problems)) {}

Error Error::at(const Place& where) const {
    auto placed = problems_;
    placed.at(0).where = where;
    return {status_, placed, kind_};
}

Error Error::within(const std::string& context, const std::string& fallback_hint) const {
    auto problems = problems_;
    for (auto& problem : problems) {
        problem.message = context + ": " + problem.message;
        if (problem.hint.empty()) problem.hint = fallback_hint;
    }
    return {status_, problems, kind_};
}

Error unmet(std::string message, std::string hint) {
    return {ExitStatus::unmet, {{std::move(message), std::move(hint)}}};
}

Error bad_input(std::string message, std::string hint) {
    return {ExitStatus::bad_input, {{std::move(message), std::move(hint)}}};
}

Error host_failure(std::string message, std::string hint, ErrorKind kind) {
    return {ExitStatus::host_failed, {{std::move(message), std::move(hint)}}, kind};
}

Error system_failure(const std::string& action) {
    const int code = errno;
    const auto message = action + ": " + std::generic_category().message(code);
    switch (code) {
        case ENOSPC:
        case EDQUOT: return host_failure(message, "free some space on that filesystem", ErrorKind::no_space);
        case EACCES:
        case EPERM: return host_failure(message, "", ErrorKind::not_permitted);
        case ENOENT: return host_failure(message, "", ErrorKind::not_found);
        default: return host_failure(message);
    }
}

std::string describe(const Problem& problem, std::string_view severity) {
    std::string text = problem.where.empty() ? "" : problem.where.str() + ": ";
    text += std::string(severity) + ": " + replace_all(problem.message, "\n", "\n    ") + "\n";
    if (!problem.hint.empty()) text += "  hint: " + replace_all(problem.hint, "\n", "\n        ") + "\n";
    return printable(text);
}

}  // namespace imagebake
