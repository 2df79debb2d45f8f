#pragma once

#include "core/cidr.h"
#include "core/json.h"

namespace imagebake::verifier {

/// The record of traffic that matched no rule.
struct Audit {
    struct Sighting {
        std::string source;
        std::string protocol;
        std::optional<int> port;
        std::uint64_t packets;
        std::string network;  // of the profile's that hold the source; or empty
        bool is_public;       // a stranger: its address is not private, and in no named network
    };
    std::vector<Sighting> sightings;  // most packets first
    std::uint64_t public_packets = 0;
    std::uint64_t stray_packets = 0;
    bool full = false;

    /// Takes nft's listing of our table.
    static Audit of(const Json& objects);
    /// Entries for a profile's `firewall.allow`: for strangers, or for everybody else.
    [[nodiscard]] std::vector<std::string> allow_lines(bool for_public) const;
    [[nodiscard]] std::string text() const;
    [[nodiscard]] Json document() const;
};

}  // namespace imagebake::verifier
