#pragma once

#include <stdexcept>
#include <string>
#include <vector>

namespace imagebake {

enum class ExitStatus { ok = 0, unmet = 1, bad_input = 2, host_failed = 3 };

/// One thing that is wrong: what was found, how to mend it, and where.
struct Problem {
    std::string message;
    std::string hint{};
    std::string where{};  // "node.yaml:12:7", or empty

    bool operator==(const Problem&) const = default;
};

/// Being unable to go on. Only `main` prints one and turns it into an exit status.
class Error : public std::runtime_error {
public:
    Error(ExitStatus status, std::vector<Problem> problems);
    /// A filesystem of the host is full, so no other mirror, volume or appliance is worth trying.
    static Error no_space(std::string message, std::string hint);

    [[nodiscard]] ExitStatus status() const { return status_; }
    [[nodiscard]] const std::vector<Problem>& problems() const { return problems_; }
    [[nodiscard]] bool is_no_space() const { return no_space_; }

private:
    ExitStatus status_;
    std::vector<Problem> problems_;
    bool no_space_ = false;
};

/// The image does not, or cannot be made to, meet the profile.
[[nodiscard]] Error unmet(std::string message, std::string hint = {});
[[nodiscard]] Error bad_input(std::string message, std::string hint = {});
[[nodiscard]] Error host_failure(std::string message, std::string hint = {});
/// A host failure that ends in the text of the current errno.
[[nodiscard]] Error system_failure(const std::string& action);

/// The problem as a terminal shows it, free of control codes.
[[nodiscard]] std::string describe(const Problem& problem, std::string_view severity = "error");

}  // namespace imagebake
