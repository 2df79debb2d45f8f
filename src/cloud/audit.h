#pragma once

#include "cloud/rules.h"

namespace imagebake {

/// Needed traffic that the cloud's rules do not certainly admit.
struct Gap {
    Flow flow;     // with only the ports concerned
    bool certain;  // else it cannot be decided from what is known
    std::string detail;
};

struct CloudAudit {
    std::vector<Gap> gaps{};
    std::size_t audited = 0;
    Strings skipped_networks{};  // the profile does not say what they are
    Strings groups{};            // taken to be the nodes'
};

/// `groups` are the nodes' security groups, tags or service accounts. With none, an AWS or IBM node is taken to be in
/// every group that the rules are of, and a GCE node to carry the tag that they target, if they target only one.
[[nodiscard]] CloudAudit audit_cloud(const Firewall& firewall, const CloudRules& rules, const Strings& groups);

}  // namespace imagebake
