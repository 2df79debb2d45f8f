#pragma once

#include "core/finding.h"
#include "trial/node_order.h"
#include "trial/time_limit.h"
#include "vm/machine.h"

namespace imagebake {

struct NodeResult {
    Findings findings{};
    std::string trouble{};  // what cut the test short, if anything did
};

/// Has a machine that has booted to PASS run a pod, and then the order's tests. Each failure quotes the journal.
[[nodiscard]] NodeResult test_node(Machine& machine, const NodeOrder& order, const TimeLimit& limit);

}  // namespace imagebake
