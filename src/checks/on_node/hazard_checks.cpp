// What on this machine may stop a runtime, kubelet or a CNI.
#include "checks/both_sides.h"
#include "checks/on_node/live.h"
#include "checks/on_node/running_node.h"

namespace imagebake::on_node {

Finding check_mounts(RunningNode& node) {
    std::vector<GuestPath> baked;
    for (const auto& file : node.manifest.files) {
        if (file.entry.type == FileType::file) baked.push_back(file.entry.path);
    }
    return judge_mounts(node.scene(), node.profile.hazards, hidden_files(node.scene(), baked));
}

Finding check_hazards_of(RunningNode& node, std::string_view check) {
    return judge_hazards(node.scene(), node.profile.hazards, check);
}

}  // namespace imagebake::on_node
