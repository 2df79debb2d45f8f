// Rules in the kernel that are not ours.
#include <fmt/core.h>

#include "checks/on_node/running_node.h"
#include "system/iptables.h"
#include "system/nft.h"

namespace imagebake::on_node {
namespace {

bool is_of_iptables(const Json& chain) {
    return chain.value("table", "") == "filter" && chain.value("name", "") == "INPUT";
}

bool ends_by_refusing(const Json& chain) {
    const auto name =
        fmt::format("{} {} {}", chain.value("family", ""), chain.value("table", ""), chain.value("name", ""));
    if (!is_word(name, " _-.")) return false;
    std::string listing;
    try {
        listing = Nft().run("list chain " + name, {"--stateless"});
    } catch (const Error&) {
        return false;  // it has gone meanwhile, or a pod's newer nft wrote what this one cannot read
    }
    auto rules = texts(lines(listing), trim);
    std::erase_if(rules, [](const std::string& rule) { return rule == "}" || rule.empty(); });
    auto last = rules.empty() ? Strings() : words(rules.back());
    std::erase(last, "counter");
    return !last.empty() && (last[0] == "drop" || last[0] == "reject");
}

struct BackEnd {
    const char* program;
    IpVersion version;
    bool is_in_use;
};

/// Only those that have a filter table: asking another would make one.
std::vector<BackEnd> iptables_back_ends(const Json& chains) {
    const auto in_nftables = [&](const char* family) {
        return std::any_of(chains.begin(), chains.end(), [&](const Json& chain) {
            return chain.value("family", "") == family && chain.value("table", "") == "filter";
        });
    };
    const auto in_legacy = [](const char* file) { return contains(words(read_file(file).value_or("")), "filter"); };
    std::vector<BackEnd> all{
        {.program = "iptables-nft", .version = IpVersion::v4, .is_in_use = in_nftables("ip")},
        {.program = "ip6tables-nft", .version = IpVersion::v6, .is_in_use = in_nftables("ip6")},
        {.program = "iptables-legacy", .version = IpVersion::v4, .is_in_use = in_legacy("/proc/net/ip_tables_names")},
        {.program = "ip6tables-legacy",
         .version = IpVersion::v6,
         .is_in_use = in_legacy("/proc/net/ip6_tables_names")}};
    // A host without the program has had its table made by a pod.
    std::erase_if(all, [](const BackEnd& back_end) { return !back_end.is_in_use || !find_program(back_end.program); });
    return all;
}

}  // namespace

/// Input chains that refuse whatever they have not accepted, by their policy or by their last rule.
Finding check_foreign_input_drop(RunningNode& node) {
    Strings faults;
    for (const auto& chain : node.chains()) {
        const auto table = chain.value("table", "");
        if (chain.value("hook", "") != "input" || table == "imagebake") continue;
        // kube-proxy's table is long, and refuses only for Services. The rules of iptables have a check of their own.
        const bool has_own_rules = table != "kube-proxy" && !is_of_iptables(chain);
        if (chain.value("policy", "") != "drop" && !(has_own_rules && ends_by_refusing(chain))) continue;
        faults.push_back(
            fmt::format("chain {} of table {} {} drops by default, and no accept of ours or of a CNI overrides that",
                        chain.value("name", ""), chain.value("family", ""), table));
    }
    return finding_of(faults, "no other table drops input by default",
                      "remove that chain, or open the cluster's traffic in it too");
}

/// The filter tables of iptables, in both of its back ends.
Finding check_iptables_rules(RunningNode& node) {
    Faults faults;
    for (const auto& back_end : iptables_back_ends(node.chains())) {
        const ChainLister list = [&](const std::string& chain) {
            std::vector<ConfigLine> rules;
            for (const auto& line :
                 lines(node.system.run({back_end.program, "--wait", "10", "--list-rules", chain}).out))
                rules.push_back({line, {back_end.program}});
            return rules;
        };
        append(faults, judge_iptables(list, back_end.version, "admit the cluster's traffic there, or delete the rule"));
    }
    // The kernel does not know which file a rule came from.
    if (!faults.empty()) {
        for (const auto& saved : judge_saved_iptables(node.root)) faults.push_back({.problem = saved.problem});
    }
    return weigh(faults, "no rule of iptables refuses the cluster's traffic");
}

}  // namespace imagebake::on_node
