#pragma once

#include "core/finding.h"
#include "trial/on_node/pod_order.h"

namespace imagebake::agent {

/// Takes this machine one stage nearer to running a pod, which leaves it unfit for any other use.
[[nodiscard]] Finding try_stage(PodStage stage, const PodOrder& order);

}  // namespace imagebake::agent
