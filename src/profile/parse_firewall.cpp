#include "profile/parse.h"

namespace imagebake {
namespace {

/// "10.0.3.0/16" is more often a slip in the prefix than a way to say 10.0.0.0/16.
void check_host_bits(Fields& fields, const Node& node, const Cidr& range) {
    const auto address = Cidr::parse(split(trim(node.text), '/').front());
    if (address && address != Cidr::parse(split(range.str(), '/').front())) {
        fields.complain(node, "'" + node.text + "' has bits set past its prefix",
                        "did you mean '" + range.str() + "'?");
    }
}

Network parse_network(Fields& fields, const Node& node) {
    Network network;
    network.where = fields.why(node).speaks_for_host() ? node.key_where : "";
    for (const auto& item : Fields::list(node)) {
        const auto text = fields.line(item);
        if (lower(text) == "anywhere") {
            append(network.ranges, {Cidr::everything(Family::v4), Cidr::everything(Family::v6)});
        } else if (const auto range = Cidr::parse(text)) {
            check_host_bits(fields, item, *range);
            network.ranges.push_back(*range);
        } else if (is_network_name(text)) {
            network.includes.push_back(text);
        } else {
            fields.complain(item, "'" + text + "' is not a network",
                            "write 10.0.0.0/16, fd00::/64, one address, another network's name, or anywhere");
        }
    }
    return network;
}

Ports parse_ports(Fields& fields, const Node& node) {
    Ports ports;
    for (const auto& item : Fields::list(node)) {
        for (const auto& text : split(fields.line(item), ',')) {
            const auto range = PortRange::parse(text);
            if (range && range->first != 0) {
                ports.push_back(*range);
            } else {
                fields.complain(item, "'" + trim(text) + "' is not a port",
                                "write a number from 1 to 65535, or a range such as 9200-9210");
            }
        }
    }
    return joined(ports);
}

std::vector<Source> parse_sources(Fields& fields, const Node& node) {
    std::vector<Source> sources;
    for (const auto& item : Fields::list(node)) {
        if (const auto source = Source::parse(fields.line(item))) {
            if (source->range()) check_host_bits(fields, item, *source->range());
            sources.push_back(*source);
        } else {
            fields.complain(item, "'" + item.text + "' is not a source",
                            "write a network's name, a range such as 10.0.0.0/16, or anywhere");
        }
    }
    return sources;
}

/// One flow for each source of the entry.
std::vector<Flow> parse_flows(Fields& fields, const Node& item) {
    if (item.is_empty() || !fields.section(item, {"protocol", "ports", "from", "untracked_replies", "reason"}))
        return {};
    const auto name = fields.line(item["protocol"]);
    const auto protocol = Protocol::parse(name);
    Flow flow{.protocol = protocol.value_or(tcp),
              .ports = parse_ports(fields, item["ports"]),
              .from = {},
              .untracked_replies = fields.flag(item["untracked_replies"]),
              .why = fields.why(item)};
    auto sources = parse_sources(fields, item["from"]);
    if (name.empty()) {
        fields.complain(item, "this entry has no 'protocol'", "add protocol: tcp, udp or another IP protocol");
    } else if (!protocol) {
        const auto nearest = suggest(name, Protocol::names());
        fields.complain(item["protocol"], "'" + name + "' is not an IP protocol",
                        nearest.empty() ? "write its number" : nearest);
    } else if (!protocol->has_ports() && !flow.ports.empty()) {
        fields.complain(item["ports"], protocol->str() + " has no ports", "remove 'ports'");
    } else if (flow.untracked_replies && (protocol != tcp || flow.ports.empty())) {
        fields.complain(item, "'untracked_replies' needs tcp and ports");
    }
    // An empty value must not mean the same as none: that would open more than was written.
    for (const auto* key : {"ports", "from"}) {
        if (!item[key].key.empty() && Fields::list(item[key]).empty())
            fields.complain(item[key], "'" + item[key].key + "' is empty", "fill it in, or remove the key to mean all");
    }
    if (item["from"].is_empty()) sources.emplace_back();

    std::vector<Flow> flows;
    for (const auto& source : sources) {
        flow.from = source;
        flows.push_back(flow);
    }
    return flows;
}

std::vector<Wanted<PacketMark>> parse_marks(Fields& fields, const Node& node) {
    std::vector<Wanted<PacketMark>> marks;
    for (const auto& item : Fields::list(node)) {
        if (item.kind == Node::Kind::map) fields.section(item, {"value", "reason"});
        const auto text = fields.line(item.kind == Node::Kind::map ? item["value"] : item);
        if (const auto mark = PacketMark::parse(text)) {
            marks.push_back({*mark, fields.why(item)});
        } else {
            fields.complain(item, "'" + text + "' is not a packet mark",
                            "write VALUE or VALUE/MASK, such as 0x200/0xf00, with a value that is not zero and lies "
                            "within the mask");
        }
    }
    return marks;
}

}  // namespace

Firewall parse_firewall(Fields& fields, const Node& node, bool dropping) {
    Firewall firewall;
    Strings keys{"allow", "interfaces", "marks"};
    if (!dropping) keys.insert(keys.begin(), {"mode", "networks"});
    fields.section(node, keys);
    if (const auto mode = fields.line(node["mode"]); !mode.empty()) {
        firewall.chosen_mode = parse_firewall_mode(mode);
        if (!firewall.chosen_mode) {
            const auto nearest = suggest(mode, {"audit", "enforce", "none"});
            fields.complain(node["mode"], "'" + mode + "' is not a firewall mode",
                            nearest.empty() ? "write audit, enforce or none" : nearest);
        }
    }
    for (const auto& entry : fields.entries(node["networks"])) {
        if (!is_network_name(entry.key)) {
            fields.complain(entry, "'" + entry.key + "' is not a valid network name",
                            "use up to 24 lower-case letters, digits and '_'");
        } else if (entry.is_empty()) {
            fields.complain(entry, "'" + entry.key + "' has no value",
                            "give its ranges, write [] for nobody, or remove the key");
        } else {
            firewall.networks[entry.key] = parse_network(fields, entry);
        }
    }
    for (const auto& item : Fields::list(node["allow"])) append(firewall.allow, parse_flows(fields, item));
    for (const auto& interface : fields.names(node["interfaces"], "_-.*", "interface name")) {
        if (is_interface_pattern(interface.what)) {
            firewall.interfaces.push_back(interface);
        } else {
            fields.complain(node["interfaces"], "'" + interface.what + "' is not a valid interface name",
                            "use up to 15 characters, with '*' only at the end");
        }
    }
    firewall.marks = parse_marks(fields, node["marks"]);
    return firewall;
}

}  // namespace imagebake
