#pragma once

#include "firewall/membership.h"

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
    Membership nodes{};
};

/// `groups` are the nodes' security groups, tags or service accounts. With none, they are assumed from the rules.
[[nodiscard]] CloudAudit audit_cloud(const Firewall& firewall, const CloudRules& rules, const Strings& groups);

}  // namespace imagebake
