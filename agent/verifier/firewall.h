#pragma once

#include "core/traffic.h"
#include "system/firewall_state.h"

namespace imagebake::verifier {

/// Replaces our table, in one transaction, with the baked rules and the node's overrides.
/// A broken override does not stop that: it is left out, and named in the state's `errors`.
FirewallState load_firewall(const GuestReader& root, FirewallMode baked);
void stop_firewall();

}  // namespace imagebake::verifier
