#include "firewall/ruleset.h"

#include <fmt/core.h>

#include <functional>

namespace imagebake {
namespace {

struct Dialect {
    Family family;
    std::string_view suffix;
    std::string_view header;
    std::string_view address_type;
    std::string_view private_ranges;
};
constexpr std::array<Dialect, 2> dialects{{
    {Family::v4, "v4", "ip", "ipv4_addr", "10.0.0.0/8, 100.64.0.0/10, 169.254.0.0/16, 172.16.0.0/12, 192.168.0.0/16"},
    {Family::v6, "v6", "ip6", "ipv6_addr", "fc00::/7, fe80::/10"},
}};

std::string comment(const Why& why) {
    auto text = why.reason.substr(0, 200);
    std::replace_if(
        text.begin(), text.end(), [](char c) { return c < ' ' || c > '~' || c == '\\'; }, ' ');
    return "        # " + text + "\n";
}

std::string network_sets(const Firewall& firewall) {
    std::string text;
    for (const auto& [name, network] : firewall.networks) {
        for (const auto& dialect : dialects) {
            auto ranges = outermost(network.ranges);
            std::erase_if(ranges, [&](const Cidr& range) { return range.family() != dialect.family; });
            text += fmt::format("    set {}_{} {{\n        type {}; flags interval; auto-merge\n", name, dialect.suffix,
                                dialect.address_type);
            if (!ranges.empty())
                text += "        elements = { " + join(texts(ranges, std::mem_fn(&Cidr::str))) + " }\n";
            text += "    }\n";
        }
    }
    return text;
}

std::string flow_rules(const Flow& flow) {
    std::string text;
    for (const auto& dialect : dialects) {
        const auto protocol = flow.protocol_in(dialect.family);
        if (!protocol || (flow.from.range && flow.from.range->family() != dialect.family)) continue;
        const auto source = flow.from.range           ? flow.from.range->str()
                            : flow.from.is_anywhere() ? Cidr::everything(dialect.family).str()
                                                      : fmt::format("@{}_{}", flow.from.network, dialect.suffix);
        const auto from = fmt::format("        {} saddr {}", dialect.header, source);
        const auto ports = "{ " + ports_text(joined(flow.ports)) + " }";
        text += flow.ports.empty() ? fmt::format("{} meta l4proto {} accept\n", from, protocol->number)
                                   : fmt::format("{} {} dport {} accept\n", from, protocol->str(), ports);
        // Without the test of the flags, any connection could be opened from such a port.
        if (flow.untracked_replies)
            text += fmt::format("{} tcp sport {} tcp flags & (syn | ack) != syn accept\n", from, ports);
    }
    return text;
}

/// The record of unmatched traffic. It gives no verdict, so a full set cannot change one.
std::string record(const Firewall& firewall) {
    std::string sets = "    counter unmatched_public {\n    }\n    counter unmatched_stray {\n    }\n";
    std::string sorting;
    std::string noting;
    for (const auto& dialect : dialects) {
        for (const auto& [kind, key] : {std::pair{"ports", " . inet_service"}, std::pair{"protocols", ""}}) {
            sets += fmt::format(
                "    set unmatched_{}_{} {{\n        type {} . inet_proto{}; size 2048; flags dynamic, timeout; "
                "timeout 1d\n    }}\n",
                dialect.suffix, kind, dialect.address_type, key);
        }
        sorting += fmt::format("        {} saddr {{ {} }} goto note\n", dialect.header, dialect.private_ranges);
        for (const auto* name : {"nodes", "pods"}) {
            if (!firewall.networks.contains(name)) continue;
            sorting += fmt::format("        {} saddr @{}_{} goto note\n", dialect.header, name, dialect.suffix);
        }
        noting += fmt::format(
            "        meta l4proto {{ 6, 17, 132 }} update @unmatched_{0}_ports {{ {1} saddr . meta l4proto . th dport "
            "counter }}\n"
            "        meta l4proto != {{ 6, 17, 132 }} update @unmatched_{0}_protocols {{ {1} saddr . meta l4proto "
            "counter }}\n",
            dialect.suffix, dialect.header);
    }
    return fmt::format(R"({}
    chain note {{
{}    }}

    chain record {{
        # Leftovers of old connections would fill the record with ports that nobody needs, and so would the internet.
        tcp flags & (syn | ack) != syn counter name "unmatched_stray" return
{}        counter name "unmatched_public"
    }}
)",
                       sets, noting, sorting);
}

}  // namespace

std::string render_ruleset(const Firewall& firewall) {
    std::string allowed;
    for (const auto& interface : firewall.interfaces) {
        if (!is_interface_pattern(interface.what)) throw std::logic_error("an interface name was not checked");
        allowed += comment(interface.why) + "        iifname \"" + interface.what + "\" accept\n";
    }
    const Why* last = nullptr;
    for (const auto& flow : firewall.allow) {
        if (last == nullptr || last->reason != flow.why.reason) allowed += comment(flow.why);
        last = &flow.why;
        allowed += flow_rules(flow);
    }
    return fmt::format(
        R"(# Written by imagebake. Put changes for this node in /etc/imagebake/host.d and /etc/imagebake/mode.
table inet imagebake
delete table inet imagebake
table inet imagebake {{
{}{}
    # For rules from host.d.
    chain local {{
    }}

    # What becomes of unmatched traffic: the one difference between audit and enforce.
    chain verdict {{
{}    }}

    chain input {{
        type filter hook input priority filter + 10; policy accept;
        iifname "lo" accept
        ct state established,related accept
        jump local
        # DHCP and DHCPv6
        meta nfproto ipv4 udp sport 67 udp dport 68 accept
        meta nfproto ipv6 udp sport 547 udp dport 546 accept
        # Path MTU and other errors, which conntrack cannot relate to a connection that a BPF dataplane hides from it
        icmp type {{ destination-unreachable, time-exceeded, parameter-problem }} accept
        icmpv6 type {{ destination-unreachable, packet-too-big, time-exceeded, parameter-problem }} accept
        # Neighbour, router and multicast listener discovery
        icmpv6 type {{ nd-router-advert, nd-neighbor-solicit, nd-neighbor-advert, mld-listener-query }} accept
{}        jump record
        jump verdict
    }}
}}
)",
        network_sets(firewall), record(firewall), firewall.mode() == FirewallMode::enforce ? "        drop\n" : "",
        allowed);
}

}  // namespace imagebake
