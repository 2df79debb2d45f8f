#pragma once

#include <ctime>

#include "core/finding.h"
#include "verifier/expectations.h"

namespace imagebake::verifier {

struct Verdict {
    std::string profile{};
    std::string kernel{};
    Findings findings{};
    Strings overrides{};
    std::time_t time = 0;
    Settings labels{};

    [[nodiscard]] bool passes() const { return failed_checks(findings).empty(); }
    /// 0 passes, 1 a check failed, 2 a check could not run.
    [[nodiscard]] int exit_status() const {
        const auto failed = [](const Finding& finding) { return finding.outcome == Outcome::fail; };
        if (std::any_of(findings.begin(), findings.end(), failed)) return 1;
        return passes() ? 0 : 2;
    }
};

/// Only at the end of a boot test is it judged how the units have come up.
enum class Occasion { usual, boot_test };

/// Runs every check on this machine. It does not throw: what cannot be checked is a finding.
[[nodiscard]] Verdict verify_node(const GuestReader& root, Occasion occasion = Occasion::usual);

}  // namespace imagebake::verifier
