#include <fmt/core.h>

#include "cli/commands.h"
#include "cli/session.h"
#include "firewall/audit.h"
#include "firewall/ruleset.h"
#include "report/render.h"

namespace imagebake {
namespace {

Json flow_json(const Flow& flow) {
    return {{"protocol", flow.protocol.str()},
            {"protocol_number", flow.protocol.number},
            {"ports", texts(flow.ports, std::mem_fn(&PortRange::str))},
            {"from", flow.from.str()},
            {"component", flow.why.origin},
            {"reason", flow.why.reason}};
}

Strings flow_row(const Flow& flow) {
    return {flow.protocol.str(),
            !flow.ports.empty()         ? ports_text(flow.ports)
            : flow.protocol.has_ports() ? "all"
                                        : "-",
            flow.from.str(), flow.why.origin, flow.why.reason};
}

void print_flows(const Firewall& firewall, bool as_json) {
    Json document{{"schema", schema_version}, {"flows", Json::array()}, {"networks", Json::object()}};
    std::vector<Strings> rows{{"PROTOCOL", "PORTS", "FROM", "COMPONENT", "WHY"}};
    for (const auto& flow : firewall.allow) {
        document["flows"].push_back(flow_json(flow));
        auto row = flow_row(flow);
        auto& last = rows.back();
        if (std::tie(last[0], last[1], last[4]) == std::tie(row[0], row[1], row[4])) {
            last[2] += ", " + row[2];
        } else {
            rows.push_back(row);
        }
    }
    std::vector<Strings> networks{{"NETWORK", "RANGES"}};
    for (const auto& [name, network] : firewall.networks) {
        const auto ranges = texts(network.ranges, std::mem_fn(&Cidr::str));
        document["networks"][name] = {{"ranges", ranges}, {"default", network.is_default}};
        networks.push_back({name, join(ranges) + (network.is_default ? " (default)" : "")});
    }
    print(as_json ? dump(document) : table(rows) + "\n" + table(networks));
}

std::string membership_text(const Membership& nodes, const CloudRules& rules) {
    std::string text;
    if (!nodes.groups.empty()) {
        text += fmt::format("Nodes are taken to be in {}{}.\n", describe_groups(rules, nodes.groups),
                            nodes.is_assumed ? "; --group says otherwise" : ", as --group says");
    }
    if (!nodes.roles.empty())
        text +=
            "A node may be in only one of " + describe_groups(rules, nodes.roles) + ", since rules run between them.\n";
    if (!nodes.doubtful.empty())
        text += "Not taken to be the nodes': " + describe_groups(rules, nodes.doubtful) + ".\n";
    return text;
}

void print_audit(const CloudAudit& audit, const CloudRules& rules, bool as_json) {
    const auto& nodes = audit.nodes;
    Json document{{"schema", schema_version},   {"result", audit.gaps.empty() ? "pass" : "fail"},
                  {"groups", nodes.groups},     {"assumed_groups", nodes.is_assumed ? nodes.groups : GroupIds()},
                  {"role_groups", nodes.roles}, {"doubtful_groups", nodes.doubtful},
                  {"audited", audit.audited},   {"not_audited", audit.skipped_networks},
                  {"missing", Json::array()},   {"undecided", Json::array()}};
    std::string text;
    for (const auto& gap : audit.gaps) {
        auto item = flow_json(gap.flow);
        item["detail"] = gap.detail;
        document[gap.certain ? "missing" : "undecided"].push_back(item);
        text += fmt::format("{:<11}{} from {}: {}\n           {} needs it: {}\n", gap.certain ? "MISSING" : "UNDECIDED",
                            trim(gap.flow.protocol.str() + " " + ports_text(gap.flow.ports)), gap.flow.from.str(),
                            gap.detail, gap.flow.why.origin, gap.flow.why.reason);
    }
    text += audit.gaps.empty()
                ? fmt::format("The rules admit all {}.\n", count_of(audit.audited, "needed flow"))
                : fmt::format("Of {}: {} missing, {} undecided.\n", count_of(audit.audited, "needed flow"),
                              document["missing"].size(), document["undecided"].size());
    text += membership_text(nodes, rules);
    if (!audit.skipped_networks.empty())
        text += "Not audited: traffic from " + join(audit.skipped_networks) +
                ", which the profile leaves at the default.\n";
    print(as_json ? dump(document) : text);
}

}  // namespace

ExitStatus run_ports(const Options& options) {
    const auto firewall = shipped_profiles().resolve(options.choice).firewall;
    if (options.json && (options.terraform || options.nftables))
        throw bad_input("--json goes with the list and with --audit only");
    if (options.terraform) {
        print(render_terraform(firewall, *options.terraform));
    } else if (options.nftables) {
        print(render_ruleset(firewall));
    } else if (options.audit.empty()) {
        print_flows(firewall, options.json);
    } else {
        const auto text = read_named_file(options.audit == "-" ? "/dev/stdin" : options.audit, "the rules", 64 * mib);
        const auto rules = parse_cloud_rules(text, options.audit);
        const auto audit = audit_cloud(firewall, rules, options.groups);
        print_audit(audit, rules, options.json);
        return audit.gaps.empty() ? ExitStatus::ok : ExitStatus::unmet;
    }
    return ExitStatus::ok;
}

}  // namespace imagebake
