#pragma once

#include "verifier/tcp.h"

namespace imagebake::verifier {

/// Another machine for a node that has no network: a network namespace at the far end of a veth pair. What it sends
/// passes the node's ruleset and its forwarding as any other machine's packets do. The node gets no default route.
class Neighbour {
public:
    explicit Neighbour(const std::string& address);

    /// Like `connect_to`, from there.
    [[nodiscard]] Fd connect(const std::string& address, std::uint16_t port, int patience) const;

private:
    Fd network_;
};

}  // namespace imagebake::verifier
