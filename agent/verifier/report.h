#pragma once

#include "checks/on_node/verify.h"

namespace imagebake::verifier {

using on_node::Verdict;

/// "imagebake-verify: PASS" or "imagebake-verify: FAIL", with the names of checks that failed, warned or were waived.
[[nodiscard]] std::string summary_line(const Verdict& verdict);
[[nodiscard]] Json status_document(const Verdict& verdict);
/// For node_exporter's textfile collector.
[[nodiscard]] std::string prometheus_text(const Verdict& verdict);
/// node-problem-detector keeps 80 characters of a plugin's output.
[[nodiscard]] std::string problem_detector_line(const Verdict& verdict);

}  // namespace imagebake::verifier
