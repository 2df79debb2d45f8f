#include "verifier/audit.h"

#include <fmt/core.h>

#include <map>
#include <set>

#include "core/traffic.h"

namespace imagebake::verifier {
namespace {

std::string scalar_text(const Json& value) { return value.is_string() ? value.get<std::string>() : value.dump(); }

/// Whether an element of an interval set, as nft spells it, holds an address.
bool element_holds(const Json& element, const Cidr& address) {
    const auto parse = [](const std::string& text) { return Cidr::parse(text).value_or(Cidr::everything(Family::v4)); };
    if (element.contains("range"))
        return parse(element["range"].at(0)) <= address && address <= parse(element["range"].at(1));
    if (element.contains("prefix"))
        return parse(scalar_text(element["prefix"].at("addr")) + "/" + element["prefix"].at("len").dump())
            .covers(address);
    return element.is_string() && parse(element) == address;
}

/// The narrowest word for a source: a network's name, or "[nodes, pods]", since by default those are the same ranges.
/// A network that is the whole internet says nothing about it.
std::string network_of(const Json& objects, const Cidr& address) {
    const std::string suffix = address.family() == Family::v4 ? "_v4" : "_v6";
    Strings cluster;
    Strings others;
    for (const auto& object : objects) {
        const auto set = object.contains("set") ? object["set"].value("name", "") : "";
        if (!set.ends_with(suffix) || !object["set"].contains("elem")) continue;
        const auto& elements = object["set"]["elem"];
        const auto holds = [&](const Json& element) {
            return element_holds(element, address) && !element_holds(element, Cidr::everything(address.family()));
        };
        if (std::none_of(elements.begin(), elements.end(), holds)) continue;
        const auto name = set.substr(0, set.size() - suffix.size());
        (name == "nodes" || name == "pods" ? cluster : others).push_back(name);
    }
    if (cluster.empty()) return others.empty() ? "" : others.front();
    return cluster.size() > 1 ? "[" + join(cluster) + "]" : cluster.front();
}

}  // namespace

Audit Audit::of(const Json& objects) {
    Audit audit;
    for (const auto& object : objects) {
        if (object.contains("counter")) {
            const auto& counter = object["counter"];
            if (counter.value("name", "") == "unmatched_public") audit.public_packets = counter.at("packets");
            if (counter.value("name", "") == "unmatched_stray") audit.stray_packets = counter.at("packets");
        }
        if (!object.contains("set") || !object["set"].value("name", "").starts_with("unmatched_")) continue;
        const auto elements = object["set"].value("elem", Json::array());
        audit.full = audit.full || elements.size() >= object["set"].value("size", SIZE_MAX);
        for (const auto& wrapped : elements) {
            const auto& element = wrapped.at("elem");
            const auto& key = element.at("val").at("concat");
            const auto source = scalar_text(key.at(0));
            const auto protocol = Protocol::parse(scalar_text(key.at(1)));
            const auto address = Cidr::parse(source);
            audit.sightings.push_back(
                {.source = source,
                 .protocol = protocol ? protocol->str() : scalar_text(key.at(1)),
                 .port = key.size() > 2 ? std::optional(key[2].get<int>()) : std::nullopt,
                 .packets = element.value("counter", Json::object()).value("packets", std::uint64_t{0}),
                 .network = address ? network_of(objects, *address) : "",
                 .is_public = object["set"].value("name", "").starts_with("unmatched_public_")});
        }
    }
    std::sort(audit.sightings.begin(), audit.sightings.end(), [](const auto& a, const auto& b) {
        return std::tie(b.packets, a.protocol, a.port, a.source) < std::tie(a.packets, b.protocol, b.port, b.source);
    });
    return audit;
}

Strings Audit::allow_lines(bool for_public) const {
    std::map<std::pair<std::string, std::string>, Ports> groups;
    for (const auto& sighting : sightings) {
        if (sighting.is_public != for_public) continue;
        if (sighting.port == 0) continue;  // nothing listens there, and a profile cannot say it
        auto& ports =
            groups[{sighting.protocol, sighting.network.empty() ? "\"" + sighting.source + "\"" : sighting.network}];
        if (sighting.port)
            ports.push_back({static_cast<std::uint16_t>(*sighting.port), static_cast<std::uint16_t>(*sighting.port)});
    }
    return texts(groups, [](const auto& group) {
        const auto& [key, ports] = group;
        return fmt::format("- {{protocol: {}{}, from: {}}}", key.first,
                           ports.empty() ? "" : ", ports: [" + ports_text(joined(ports)) + "]", key.second);
    });
}

std::string Audit::text() const {
    // All but the lines to paste are comments, so the whole output is a profile.
    std::string text = sightings.empty()
                           ? "# No unmatched traffic in the last day.\n"
                           : fmt::format(
                                 "# Traffic that matched no rule in the last day (public sources: hour):\n"
                                 "# {:>9}  {:<8} {:>5}  {}\n",
                                 "packets", "protocol", "port", "source");
    for (const auto& sighting : sightings) {
        text += fmt::format("# {:>9}  {:<8} {:>5}  {}{}\n", sighting.packets, sighting.protocol,
                            sighting.port ? std::to_string(*sighting.port) : "-", sighting.source,
                            sighting.is_public ? " (public)" : "");
    }
    if (full) text += "# The record is full, so some traffic is missing from it.\n";
    text += fmt::format("# Since the table was loaded: {} from public sources, {} of connections that are over.\n",
                        count_of(public_packets, "packet"), count_of(stray_packets, "packet"));
    if (const auto allow = allow_lines(false); !allow.empty())
        text += "firewall:\n  allow:\n    " + join(allow, "\n    ") + "\n";
    if (const auto allow = allow_lines(true); !allow.empty()) {
        text +=
            "# Public sources may be a load balancer's health checks, or port scans. Add only those that you know:\n"
            "#   " +
            join_some(allow, 40, "\n#   ") + "\n";
    }
    return text;
}

Json Audit::document() const {
    auto list = Json::array();
    for (const auto& sighting : sightings) {
        list.push_back({{"source", sighting.source},
                        {"protocol", sighting.protocol},
                        {"port", sighting.port ? Json(*sighting.port) : Json()},
                        {"packets", sighting.packets},
                        {"public", sighting.is_public}});
    }
    return {{"schema", schema_version},       {"unmatched", list}, {"public_packets", public_packets},
            {"stray_packets", stray_packets}, {"full", full},      {"allow", allow_lines(false)}};
}

}  // namespace imagebake::verifier
