#pragma once

#include <ctime>

#include "checks/table.h"
#include "core/settings.h"
#include "system/live_system.h"

namespace imagebake::on_node {

struct Verdict {
    std::string profile{};
    std::string kernel{};
    Findings findings{};
    Strings overrides{};
    std::time_t time = 0;
    Settings labels{};
    std::optional<std::string> recipe{};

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

/// The node's side of the table, without the checks that have nothing to judge here.
[[nodiscard]] std::vector<NodeCheck> checks_for(const RunningNode& node, Occasion occasion);
/// What they find, after their severities and the node's waivers.
[[nodiscard]] Findings run_checks(RunningNode& node, const std::vector<NodeCheck>& checks);

/// Runs every check on this machine. It does not throw: what cannot be checked is a finding.
[[nodiscard]] Verdict verify_node(const LiveSystem& system, Occasion occasion = Occasion::usual);

}  // namespace imagebake::on_node
