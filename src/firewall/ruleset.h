#pragma once

#include "core/traffic.h"

namespace imagebake {

/// The text of host.nft: table `inet imagebake`, replaced in one transaction.
/// It is made from numbers, addresses and checked names only, so no text of a profile can become a statement.
[[nodiscard]] std::string render_ruleset(const Firewall& firewall);

}  // namespace imagebake
