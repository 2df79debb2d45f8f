#pragma once

#include <stdexcept>
#include <string>
#include <vector>

#include "core/place.h"

namespace imagebake {

enum class ExitStatus { ok = 0, unmet = 1, bad_input = 2, host_failed = 3 };

/// One thing that is wrong: what was found, how to mend it, and where.
struct Problem {
    std::string message;
    std::string hint{};
    Place where{};

    bool operator==(const Problem&) const = default;
};

/// What a caller may want to act on. No code reads the text of a message for that.
enum class ErrorKind {
    other,
    no_space,       // a filesystem of the host is full, so no other mirror, volume or appliance is worth trying
    not_permitted,  // it would take root
    not_found,
};

/// Being unable to go on. Only `main` prints one and turns it into an exit status.
class Error : public std::runtime_error {
public:
    Error(ExitStatus status, std::vector<Problem> problems, ErrorKind kind = ErrorKind::other);

    [[nodiscard]] ExitStatus status() const { return status_; }
    [[nodiscard]] ErrorKind kind() const { return kind_; }
    [[nodiscard]] const std::vector<Problem>& problems() const { return problems_; }
    /// Those of the first problem.
    [[nodiscard]] const std::string& message() const { return problems_.at(0).message; }
    [[nodiscard]] const std::string& hint() const { return problems_.at(0).hint; }

    /// The same error, as "CONTEXT: MESSAGE". A hint that it has already is nearer to the cause, and stays.
    [[nodiscard]] Error within(const std::string& context, const std::string& fallback_hint = {}) const;
    /// The same error, with this as its place.
    [[nodiscard]] Error at(const Place& where) const;

private:
    ExitStatus status_;
    ErrorKind kind_;
    std::vector<Problem> problems_;
};

/// The image does not, or cannot be made to, meet the profile.
[[nodiscard]] Error unmet(std::string message, std::string hint = {});
[[nodiscard]] Error bad_input(std::string message, std::string hint = {});
[[nodiscard]] Error host_failure(std::string message, std::string hint = {}, ErrorKind kind = ErrorKind::other);
/// A host failure that ends in the text of the current errno.
[[nodiscard]] Error system_failure(const std::string& action);

/// Returns what `work` does. An error that passes through gains the context.
template <typename Work>
auto with_context(const std::string& context, const std::string& fallback_hint, Work work) {
    try {
        return work();
    } catch (const Error& error) {
        throw error.within(context, fallback_hint);
    }
}

/// Like `with_context`, and the error also names the profile's line that asked for the work.
template <typename Work>
auto with_context_at(const Place& where, const std::string& context, const std::string& fallback_hint, Work work) {
    try {
        return work();
    } catch (const Error& error) {
        throw error.within(context, fallback_hint).at(where);
    }
}

/// The problem as a terminal shows it, free of control codes.
[[nodiscard]] std::string describe(const Problem& problem, std::string_view severity = "error");

}  // namespace imagebake
