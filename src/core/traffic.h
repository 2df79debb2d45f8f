#pragma once

#include <map>
#include <variant>

#include "core/cidr.h"
#include "core/place.h"
#include "core/text.h"
#include "core/why.h"

namespace imagebake {

enum class FirewallMode { audit, enforce, none };
[[nodiscard]] std::string name_of(FirewallMode mode);
[[nodiscard]] std::optional<FirewallMode> parse_firewall_mode(std::string_view text);

/// An IP protocol.
struct Protocol {
    std::uint8_t number = 0;

    /// By name, in any case, or by number.
    static std::optional<Protocol> parse(std::string_view text);
    static Strings names();
    /// The name, or the number if it has none.
    [[nodiscard]] std::string str() const;
    [[nodiscard]] bool has_ports() const;

    auto operator<=>(const Protocol&) const = default;
};
inline constexpr Protocol icmp{1};
inline constexpr Protocol tcp{6};
inline constexpr Protocol udp{17};
inline constexpr Protocol icmpv6{58};

struct PortRange {
    std::uint16_t first = 0;
    std::uint16_t last = 65535;

    /// "179" or "30000-32767".
    static std::optional<PortRange> parse(std::string_view text);
    [[nodiscard]] std::string str() const;

    auto operator<=>(const PortRange&) const = default;
};
using Ports = std::vector<PortRange>;
/// Sorted, with ranges that overlap or touch joined.
[[nodiscard]] Ports joined(Ports ports);
[[nodiscard]] Ports without(const Ports& ports, const Ports& removed);
[[nodiscard]] std::string ports_text(const Ports& ports);

/// Where traffic comes from: anywhere, a named network, or one range.
struct Sender {
    // In the order in which Terraform's rules are written.
    std::variant<std::monostate, Cidr, std::string> what{};

    static std::optional<Sender> parse(std::string_view text);
    [[nodiscard]] bool is_anywhere() const { return std::holds_alternative<std::monostate>(what); }
    [[nodiscard]] std::optional<Cidr> range() const;
    /// Empty unless it is a network.
    [[nodiscard]] std::string network() const;
    [[nodiscard]] std::string str() const;

    auto operator<=>(const Sender&) const = default;
};
[[nodiscard]] bool is_network_name(std::string_view text);
[[nodiscard]] bool is_interface_pattern(std::string_view text);

/// Inbound traffic that a node needs. Both the host ruleset and the cloud's rules are made from these.
struct Flow {
    Protocol protocol;
    Ports ports{};  // none: all of them, or the protocol has none
    Sender from{};
    bool untracked_replies = false;  // answers from these ports pass even when conntrack has forgotten the connection
    Why why{};

    /// `icmp` stands for each family's own ICMP. Nothing if the protocol does not exist in this family.
    [[nodiscard]] std::optional<Protocol> protocol_in(Family family) const;
};

/// Packets that a program on the node has marked: those whose mark, under the mask, has this value.
struct PacketMark {
    std::uint32_t value = 0;
    std::uint32_t mask = UINT32_MAX;

    /// "0x200/0xf00" or "0x200", as iptables spells it. A value of zero would match every unmarked packet.
    static std::optional<PacketMark> parse(std::string_view text);
    [[nodiscard]] std::string str() const;
};

struct Network {
    std::vector<Cidr> ranges;
    Strings includes{};       // other networks, to which all that is open to this one is open too
    bool is_default = false;  // nobody has said what it really is
    Place where{};            // as in `Why`
};

struct Firewall {
    std::optional<FirewallMode> chosen_mode;
    std::map<std::string, Network> networks;
    std::vector<Flow> allow;
    std::vector<Wanted<std::string>> interfaces;  // admitted whole
    std::vector<Wanted<PacketMark>> marks;        // likewise
    // These follow from the rest of the profile.
    bool has_ipvs = false;
    PortRange local_ports{32768, 60999};  // from which the node's own requests leave

    [[nodiscard]] FirewallMode mode() const { return chosen_mode.value_or(FirewallMode::audit); }
    [[nodiscard]] std::vector<Cidr> ranges_of(const Sender& source) const;
};

}  // namespace imagebake
