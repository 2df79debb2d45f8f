#include "survey/firewalls.h"

#include "core/settings.h"
#include "system/units.h"

namespace imagebake {
namespace {

/// Debian ships a skeleton of empty chains, and EL a file of comments. Anything more is somebody's rule.
bool is_skeleton(const std::string& line) {
    const auto fields = words(line.substr(0, line.find('#')), " \t;{}");
    if (fields.empty() || fields == Strings{"flush", "ruleset"}) return true;
    if (fields[0] == "type") return fields.size() == 6 || (fields.size() == 8 && fields[7] == "accept");
    return fields == Strings{"policy", "accept"} || (fields[0] == "table" && fields.size() <= 3) ||
           (fields[0] == "chain" && fields.size() == 2);
}

bool zone_filters(const GuestReader& guest, const std::string& zone) {
    auto definition = guest.read("/etc/firewalld/zones"_guest / (zone + ".xml"));
    if (!definition) definition = guest.read("/usr/lib/firewalld/zones"_guest / (zone + ".xml"));
    if (!definition) return zone != "trusted";
    return !has(*definition, "target=\"ACCEPT\"") || has(*definition, "<drop") || has(*definition, "<reject");
}

/// A zone that does not let everything in, and is the default or has an interface or a source of its own.
std::optional<std::string> filtering_zone(const GuestReader& guest) {
    auto zone = value_of(parse_assignments(config_text(guest, "/etc/firewalld/firewalld.conf"_guest)), "DefaultZone");
    Strings in_use{zone.empty() ? "public" : zone};
    for (const auto& file : guest.list("/etc/firewalld/zones"_guest, ".xml")) {
        const auto text = config_text(guest, file);
        if (has(text, "<interface ") || has(text, "<source "))
            in_use.push_back(file.name().substr(0, file.name().rfind('.')));
    }
    std::erase_if(in_use, [&](const std::string& name) { return !zone_filters(guest, name); });
    return in_use.empty() ? std::nullopt : std::optional(in_use.front());
}

}  // namespace

std::vector<OtherFirewall> find_other_firewalls(const GuestReader& guest) {
    const auto state_of = [&](const char* unit) { return read_unit(guest, UnitName::parse(unit).value()); };
    std::vector<OtherFirewall> found;
    for (const auto& line : config_lines(guest, "/etc/ufw/ufw.conf"_guest)) {
        if (lower(value_of(parse_assignments(line.text), "ENABLED")) == "yes")
            found.push_back({"ufw.service", "ufw is enabled", line.where});
    }
    for (const auto* file : {"/etc/nftables.conf", "/etc/sysconfig/nftables.conf"}) {
        const auto all = config_lines(guest, GuestPath(file));
        const auto rule =
            std::find_if(all.begin(), all.end(), [](const auto& line) { return !is_skeleton(line.text); });
        if (rule != all.end())
            found.push_back({"nftables.service", "nftables has rules ('" + rule->text + "')", rule->where});
    }
    const auto firewalld = state_of("firewalld");
    if (const auto zone = filtering_zone(guest); zone && firewalld.file && !firewalld.links.empty()) {
        found.push_back(
            {"firewalld.service", "firewalld filters with zone " + *zone, {"/etc/firewalld/firewalld.conf"}});
    }
    std::erase_if(found, [&](const auto& firewall) { return state_of(firewall.unit.c_str()).masked; });
    return found;
}

}  // namespace imagebake
