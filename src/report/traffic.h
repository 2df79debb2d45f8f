#pragma once

#include "core/json.h"
#include "firewall/audit.h"

namespace imagebake {

// What `imagebake ports` prints.

[[nodiscard]] std::string flows_text(const Firewall& firewall);
[[nodiscard]] Json flows_document(const Firewall& firewall);

[[nodiscard]] std::string audit_text(const CloudAudit& audit, const CloudRules& rules);
[[nodiscard]] Json audit_document(const CloudAudit& audit);

}  // namespace imagebake
