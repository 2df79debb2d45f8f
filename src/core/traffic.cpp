#include "core/traffic.h"

#include <fmt/core.h>

#include <array>
#include <functional>

namespace imagebake {
namespace {

struct ProtocolName {
    std::string_view name;
    std::uint8_t number;
};
// The first name of each number is the one that is printed.
constexpr std::array<ProtocolName, 22> protocol_names{{
    {"icmp", 1},   {"igmp", 2},    {"ipip", 4},       {"ipencap", 4},   {"ip-in-ip", 4}, {"tcp", 6},
    {"udp", 17},   {"dccp", 33},   {"ipv6", 41},      {"rsvp", 46},     {"gre", 47},     {"esp", 50},
    {"ah", 51},    {"icmpv6", 58}, {"ipv6-icmp", 58}, {"ospf", 89},     {"pim", 103},    {"ipcomp", 108},
    {"vrrp", 112}, {"l2tp", 115},  {"sctp", 132},     {"udplite", 136},
}};

}  // namespace

std::string name_of(FirewallMode mode) {
    switch (mode) {
        case FirewallMode::audit: return "audit";
        case FirewallMode::enforce: return "enforce";
        case FirewallMode::none: break;
    }
    return "none";
}

std::optional<FirewallMode> parse_firewall_mode(std::string_view text) {
    for (const auto mode : {FirewallMode::audit, FirewallMode::enforce, FirewallMode::none}) {
        if (lower(text) == name_of(mode)) return mode;
    }
    return std::nullopt;
}

std::optional<Protocol> Protocol::parse(std::string_view text) {
    for (const auto& known : protocol_names) {
        if (known.name == replace_all(lower(text), "_", "-")) return Protocol{known.number};
    }
    const auto number = parse_number(text);
    if (!number || *number > 255) return std::nullopt;
    return Protocol{static_cast<std::uint8_t>(*number)};
}

Strings Protocol::names() {
    return texts(protocol_names, [](const auto& known) { return known.name; });
}

std::string Protocol::str() const {
    for (const auto& known : protocol_names) {
        if (known.number == number) return std::string(known.name);
    }
    return std::to_string(number);
}

bool Protocol::has_ports() const { return *this == tcp || *this == udp || number == 132; }

std::optional<PortRange> PortRange::parse(std::string_view text) {
    const auto ends = cut(text, '-').value_or(Halves{trim(text), trim(text)});
    const auto first = parse_number(ends.key);
    const auto last = parse_number(ends.value);
    if (!first || !last || *first > *last || *last > 65535) return std::nullopt;
    return PortRange{static_cast<std::uint16_t>(*first), static_cast<std::uint16_t>(*last)};
}

std::string PortRange::str() const { return std::to_string(first) + (first == last ? "" : "-" + std::to_string(last)); }

Ports joined(Ports ports) {
    std::sort(ports.begin(), ports.end());
    Ports result;
    for (const auto& range : ports) {
        if (result.empty() || range.first > result.back().last + 1) result.push_back(range);
        result.back().last = std::max(result.back().last, range.last);
    }
    return result;
}

Ports without(const Ports& ports, const Ports& removed) {
    Ports left = ports;
    for (const auto& hole : removed) {
        Ports next;
        for (const auto& range : left) {
            if (range.first < hole.first)
                next.push_back({range.first, std::min<std::uint16_t>(range.last, hole.first - 1)});
            if (range.last > hole.last)
                next.push_back({std::max<std::uint16_t>(range.first, hole.last + 1), range.last});
        }
        left = next;
    }
    return left;
}

std::string ports_text(const Ports& ports) { return join(texts(ports, std::mem_fn(&PortRange::str))); }

bool is_network_name(std::string_view text) {
    return is_word(text, "_") && text.size() <= 24 && text[0] >= 'a' && text[0] <= 'z' && lower(text) == text &&
           text != "anywhere";
}

bool is_interface_pattern(std::string_view text) {
    return text.size() <= 15 && is_word(text.ends_with('*') ? text.substr(0, text.size() - 1) : text, "_-.");
}

std::optional<Sender> Sender::parse(std::string_view text) {
    if (lower(text) == "anywhere") return Sender{};
    if (const auto range = Cidr::parse(text)) return Sender{*range};
    if (is_network_name(text)) return Sender{std::string(text)};
    return std::nullopt;
}

std::optional<Cidr> Sender::range() const {
    const auto* range = std::get_if<Cidr>(&what);
    return range == nullptr ? std::nullopt : std::optional(*range);
}

std::string Sender::network() const {
    const auto* name = std::get_if<std::string>(&what);
    return name == nullptr ? "" : *name;
}

std::string Sender::str() const {
    if (is_anywhere()) return "anywhere";
    return range() ? range()->str() : network();
}

std::optional<PacketMark> PacketMark::parse(std::string_view text) {
    const auto number = [](const std::string& part) {
        return lower(part).starts_with("0x") ? parse_number(part.substr(2), 16) : parse_number(part);
    };
    const auto parts = cut(text, '/').value_or(Halves{trim(text), "0xffffffff"});
    const auto value = number(parts.key).value_or(0);
    const auto mask = number(parts.value).value_or(0);
    if (value == 0 || mask > UINT32_MAX || (value & mask) != value) return std::nullopt;
    return PacketMark{static_cast<std::uint32_t>(value), static_cast<std::uint32_t>(mask)};
}

std::string PacketMark::str() const { return fmt::format("{:#x}/{:#x}", value, mask); }

std::optional<Protocol> Flow::protocol_in(Family family) const {
    if (family == Family::v6) return protocol == icmp ? icmpv6 : protocol;
    return protocol == icmpv6 ? std::nullopt : std::optional(protocol);
}

std::vector<Cidr> Firewall::ranges_of(const Sender& source) const {
    if (source.range()) return {*source.range()};
    if (source.is_anywhere()) return {Cidr::everything(Family::v4), Cidr::everything(Family::v6)};
    return networks.at(source.network()).ranges;
}

}  // namespace imagebake
