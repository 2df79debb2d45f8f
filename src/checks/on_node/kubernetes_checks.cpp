// What makes this machine a whole node. kubernetes/ knows how to ask.
#include "checks/on_node/running_node.h"

namespace imagebake::on_node {

Finding check_runtime(RunningNode& node) { return node.runtime.check_runtime(); }

Finding check_cgroup_driver(RunningNode& node) { return node.runtime.check_cgroup_driver(); }

Finding check_versions(RunningNode& node) { return node.runtime.check_versions(); }

Finding check_pinned_images(RunningNode& node) { return node.runtime.check_pinned_images(); }

}  // namespace imagebake::on_node
