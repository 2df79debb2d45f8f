#include "system/iptables.h"

#include <fmt/core.h>

#include <array>
#include <iomanip>
#include <set>
#include <sstream>

#include "system/units.h"

namespace imagebake {
namespace {

constexpr std::uint16_t kubelet_port = 10250;

enum class Applies { never, maybe, always };

bool lists_kubelet(const std::string& ports) {
    const auto holds_it = [](const std::string& text) {
        const auto ends = split(text, ':');  // either end of a range may be left out
        const auto first = ends.front().empty() ? 0 : parse_number(ends.front());
        const auto last = ends.back().empty() ? UINT16_MAX : parse_number(ends.back());
        return first && last && *first <= kubelet_port && kubelet_port <= *last;
    };
    const auto all = words(ports, ",");
    return std::any_of(all.begin(), all.end(), holds_it);
}

/// Whether one condition holds for a new connection from another machine to kubelet.
Applies applies_to_kubelet(const std::string& option, const std::string& value) {
    const auto is = [&](const Strings& names) { return contains(names, option); };
    const auto surely = [](bool holds) { return holds ? Applies::always : Applies::never; };
    if (is({"-p", "--protocol"})) return surely(contains(Strings{"tcp", "6", "all", "0"}, lower(value)));
    if (is({"--dport", "--dports", "--destination-port", "--destination-ports"})) return surely(lists_kubelet(value));
    if (is({"--state", "--ctstate"})) return surely(has(value, "NEW"));
    if (is({"-i", "--in-interface"}) && value == "lo") return Applies::never;
    if (is({"-s", "--source", "-d", "--destination"}) && value.starts_with("127.")) return Applies::never;
    return Applies::maybe;
}

struct IptablesRule {
    ConfigLine line;
    std::string target{};
    bool is_conditional = false;
    Applies to_kubelet = Applies::always;

    [[nodiscard]] bool refuses() const { return target == "DROP" || target == "REJECT"; }
};

IptablesRule parse_iptables_rule(const ConfigLine& line, const Strings& fields) {
    IptablesRule rule{.line = line};
    for (std::size_t i = 2; i < fields.size(); ++i) {
        const auto& option = fields[i];
        if (!option.starts_with('-')) continue;
        const bool is_negated = fields[i - 1] == "!";
        const bool takes_value = i + 1 < fields.size() && (option == "--comment" || !fields[i + 1].starts_with('-'));
        const auto value = takes_value && fields[i + 1] != "!" ? fields[++i] : "";
        if (contains(Strings{"-j", "--jump", "-g", "--goto"}, option)) {
            rule.target = value;
        } else if (!contains(Strings{"-m", "--match", "--comment", "--reject-with"}, option)) {
            rule.is_conditional = true;
            rule.to_kubelet =
                std::min(rule.to_kubelet, is_negated ? Applies::maybe : applies_to_kubelet(option, value));
        }
    }
    return rule;
}

/// Without the counters that iptables-save may put first.
Strings iptables_fields(const std::string& line) {
    Strings fields;
    std::istringstream stream(line);
    for (std::string field; stream >> std::quoted(field);) {
        if (!fields.empty() || !field.starts_with('[')) fields.push_back(field);
    }
    return fields;
}

/// The rules in their order. A policy counts as the last of them.
std::vector<IptablesRule> chain_rules(const std::vector<ConfigLine>& lines, const std::string& chain) {
    std::vector<IptablesRule> rules;
    std::optional<IptablesRule> policy;
    for (const auto& line : lines) {
        const auto fields = iptables_fields(line.text);
        if (fields.size() < 2) continue;
        if (fields[0] == ":" + chain && fields[1] != "-") policy = {.line = line, .target = fields[1]};
        if (fields[1] != chain) continue;
        if (fields[0] == "-P") policy = {.line = line, .target = fields.back()};
        if (fields[0] == "-A") rules.push_back(parse_iptables_rule(line, fields));
        if (fields[0] == "-I") rules.insert(rules.begin(), parse_iptables_rule(line, fields));
    }
    if (policy) rules.push_back(*policy);
    return rules;
}

/// Follows a new connection to kubelet through the chains.
class KubeletWalk {
public:
    explicit KubeletWalk(const ChainLister& list) : list_(list) {}

    /// The rule that refuses it, if no rule before that one can have let it in.
    std::optional<ConfigLine> refusal_in(const std::vector<IptablesRule>& rules) {
        for (const auto& rule : rules) {
            if (rule.to_kubelet == Applies::never) continue;
            const bool always = rule.to_kubelet == Applies::always;
            if (always && rule.refuses()) return rule.line;
            if (always && rule.target == "RETURN") return std::nullopt;
            if (contains(Strings{"ACCEPT", "RETURN", "NFQUEUE"}, rule.target)) may_get_in_ = true;
            auto inner = may_get_in_ ? std::nullopt : refusal_behind(rule.target);
            if (may_get_in_) return std::nullopt;
            if (inner && always) return inner;
        }
        return std::nullopt;
    }

private:
    std::optional<ConfigLine> refusal_behind(const std::string& target) {
        constexpr std::size_t most_chains = 20;
        // kube-proxy's chains are long, and are about Services.
        const bool is_no_chain = contains(Strings{"", "DROP", "REJECT", "LOG", "NFLOG"}, target);
        if (is_no_chain || target.starts_with("KUBE-") || !seen_.insert(target).second) return std::nullopt;
        may_get_in_ = seen_.size() > most_chains;
        return may_get_in_ ? std::nullopt : refusal_in(chain_rules(list_(target), target));
    }

    const ChainLister& list_;
    std::set<std::string> seen_;
    bool may_get_in_ = false;
};

/// The rule that refuses whatever the earlier ones have not accepted.
std::optional<ConfigLine> catch_all(const std::vector<IptablesRule>& rules) {
    for (const auto& rule : rules) {
        if (rule.is_conditional) continue;
        if (rule.refuses()) return rule.line;
        if (rule.target == "ACCEPT") break;
    }
    return std::nullopt;
}

std::vector<ConfigLine> filter_table_of(const GuestReader& guest, const GuestPath& file) {
    std::vector<ConfigLine> table;
    bool is_inside = false;
    for (const auto& line : config_lines(guest, file)) {
        if (line.text.starts_with('*')) is_inside = line.text == "*filter";
        if (is_inside) table.push_back(line);
    }
    return table;
}

struct SavedRules {
    const char* unit;
    const char* file;
    IpVersion version;
};
constexpr std::array<SavedRules, 4> saved_rules{{
    {.unit = "netfilter-persistent.service", .file = "/etc/iptables/rules.v4", .version = IpVersion::v4},
    {.unit = "netfilter-persistent.service", .file = "/etc/iptables/rules.v6", .version = IpVersion::v6},
    {.unit = "iptables.service", .file = "/etc/sysconfig/iptables", .version = IpVersion::v4},
    {.unit = "ip6tables.service", .file = "/etc/sysconfig/ip6tables", .version = IpVersion::v6},
}};

}  // namespace

Faults judge_iptables(const ChainLister& list, IpVersion version, const std::string& remedy) {
    Faults faults;
    const auto add = [&](const ConfigLine& line, const char* symptom, Outcome severity) {
        faults.push_back({{fmt::format("'{:.200}' {}", line.text, symptom), remedy, line.where}, severity});
    };
    const auto input = chain_rules(list("INPUT"), "INPUT");
    if (const auto refusal = KubeletWalk(list).refusal_in(input)) {
        add(*refusal, "shuts kubelet's port, whatever the host ruleset admits, so logs, exec and metrics fail",
            version == IpVersion::v4 ? Outcome::fail : Outcome::warn);
    } else if (const auto last = catch_all(input)) {
        add(*last, "refuses any of the cluster's traffic that the rules before it leave out", Outcome::warn);
    }
    if (const auto last = catch_all(chain_rules(list("FORWARD"), "FORWARD")))
        add(*last, "refuses the traffic of pods, unless the CNI puts its own rules before it", Outcome::warn);
    return faults;
}

Faults judge_saved_iptables(const GuestReader& guest) {
    Faults faults;
    for (const auto& saved : saved_rules) {
        if (!starting_link(guest, saved.unit)) continue;
        const auto table = filter_table_of(guest, GuestPath(saved.file));
        const auto remedy = fmt::format(
            "that is somebody's security decision. Admit the traffic of 'imagebake ports' there; or let the host "
            "ruleset replace it: units: {{mask: [{}]}} and firewall: {{mode: enforce}}",
            saved.unit);
        append(faults, judge_iptables([&](const std::string&) { return table; }, saved.version, remedy));
    }
    return faults;
}

}  // namespace imagebake
