#pragma once

#include "core/tcp.h"

namespace imagebake::agent {

/// Makes another machine for a node that has no network: a network namespace at the far end of a veth pair. What it
/// sends passes the node's ruleset and its forwarding as any other machine's packets do. The node gets no default
/// route. It outlasts this process.
void make_neighbour(const std::string& address);

/// Like `connect_to`, from there.
[[nodiscard]] Fd connect_from_neighbour(const std::string& address, std::uint16_t port, int patience);

}  // namespace imagebake::agent
