#pragma once

#include "core/finding.h"
#include "system/test_order.h"
#include "verifier/expectations.h"

namespace imagebake::verifier {

/// Sets this machine up as a node, runs a pod on it, and then the order's tests. It leaves the machine unfit for any
/// other use. `announce` gets the name of each stage as it starts.
[[nodiscard]] Findings test_node(const TestOrder& order, const Expectations& expected,
                                 const std::function<void(const std::string&)>& announce);

}  // namespace imagebake::verifier
