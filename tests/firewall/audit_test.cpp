#include "firewall/audit.h"

#include "support/testing.h"

namespace imagebake {
namespace {

/// The gaps for a node that needs only `flows`, as "tcp 1-2" for a missing one and "tcp 1-2?" for an undecided one.
std::string gaps(const std::string& flows, const std::string& rules, const Strings& groups = {},
                 const std::string& networks = "") {
    Desk desk;
    const auto firewall = desk.profile(fmt::format("{{drop: {{firewall: {{allow: [{{protocol: tcp}}, {{protocol: "
                                                   "udp}}]}}}}, firewall: {{networks: {{{}}}, allow: [{}]}}}}",
                                                   networks, flows))
                              .firewall;
    return join(texts(audit_cloud(firewall, parse_cloud_rules(rules, "rules"), groups).gaps,
                      [](const Gap& gap) {
                          return trim(gap.flow.protocol.str() + " " + ports_text(gap.flow.ports)) +
                                 (gap.certain ? "" : "?");
                      }),
                "; ");
}

constexpr const char* web = "{protocol: tcp, ports: 80-90, from: nodes}";
constexpr const char* esp = "{protocol: esp, from: nodes}";

std::string aws_group(const std::string& id, const std::string& permissions,
                      const std::string& outbound = R"({"IpProtocol": "-1", "IpRanges": [{"CidrIp": "0.0.0.0/0"}]})") {
    return fmt::format(
        R"({{"SecurityGroups": [{{"GroupId": "{0}", "GroupName": "name-{0}", "IpPermissions": [{1}], "IpPermissionsEgress": [{2}]}}]}})",
        id, permissions, outbound);
}

std::string aws_tcp(int first, int last, const std::string& source = R"("UserIdGroupPairs": [{"GroupId": "a"}])") {
    return fmt::format(R"({{"IpProtocol": "6", "FromPort": {}, "ToPort": {}, {}}})", first, last, source);
}

/// A group that admits all of `web` from each of `sources`.
std::string aws_admitting(const std::string& id, const Strings& sources) {
    const auto pairs = texts(sources, [](const auto& source) { return R"({"GroupId": ")" + source + "\"}"; });
    return aws_group(id, aws_tcp(80, 90, R"("UserIdGroupPairs": [)" + join(pairs) + "]"));
}

std::string renamed(const std::string& rules, const std::string& id, const std::string& name) {
    return replace_all(rules, "name-" + id, name);
}

/// A group as `ibmcloud is security-groups` lists it.
std::string ibm_group(const std::string& id, const std::string& source, const std::string& targets) {
    return fmt::format(R"({{"id": "{0}", "name": "name-{0}", "targets": [{2}], "rules": [
        {{"direction": "inbound", "protocol": "any", "remote": {{"id": "{1}", "name": "name-{1}"}}}},
        {{"direction": "outbound", "protocol": "any"}}]}})",
                       id, source, targets);
}

std::string gce_rule(const std::string& verb, const std::string& ports, const std::string& more) {
    return fmt::format(R"({{"name": "r", "{}": [{{"IPProtocol": "tcp", "ports": ["{}"]}}], {}}})", verb, ports, more);
}

}  // namespace

TEST_CASE("AWS: several groups, split ranges, sources and direction") {
    const auto split_range = aws_group("a", aws_tcp(80, 84)) + aws_group("b", aws_tcp(85, 89));
    CHECK(gaps(web, split_range, {"a", "b"}) == "tcp 90");
    CHECK(gaps(web, split_range) == "tcp 90; tcp 80-89?");
    CHECK(gaps(web, split_range, {"name-a"}) == "tcp 85-90");
    CHECK(gaps(web, aws_group("b", aws_tcp(0, 65535))) == "tcp 80-90");
    CHECK(gaps(web, aws_group("a", aws_tcp(0, 65535), "")) == "tcp 80-90");
    CHECK(gaps(esp, aws_group("a", R"({"IpProtocol": "50", "UserIdGroupPairs": [{"GroupId": "a"}]})")).empty());
    CHECK(gaps(web, aws_group("a", aws_tcp(80, 90, R"("PrefixListIds": [{"PrefixListId": "pl-1"}])"))) == "tcp 80-90?");
    CHECK(gaps("{protocol: icmp, from: nodes}",
               aws_group(
                   "a",
                   R"({"IpProtocol": "icmp", "FromPort": 3, "ToPort": 4, "UserIdGroupPairs": [{"GroupId": "a"}]})")) ==
          "icmp");

    const auto halves =
        aws_group("a", aws_tcp(80, 90, R"("IpRanges": [{"CidrIp": "10.0.0.0/17"}, {"CidrIp": "10.0.128.0/17"}])"));
    CHECK(gaps(web, halves) == "tcp 80-90?");
    CHECK(gaps(web, halves, {}, "nodes: 10.0.0.0/16").empty());
    CHECK(gaps(web, halves, {}, "nodes: 10.0.0.0/15") == "tcp 80-90");
    CHECK(gaps(web, aws_group("a", aws_tcp(80, 90, R"("IpRanges": [{"CidrIp": "203.0.113.0/24"}])"))) == "tcp 80-90");
}

TEST_CASE("AWS: the default group counts only when it is named") {
    const auto stock = renamed(aws_admitting("d", {"d"}), "d", "default");
    const auto most = aws_group("a", aws_tcp(80, 85));
    CHECK(gaps(web, stock) == "tcp 80-90?");
    CHECK(gaps(web, stock + most) == "tcp 86-90?");
    CHECK(gaps(web, stock + most, {"a"}) == "tcp 86-90");
    CHECK(gaps(web, stock + most, {"a", "default"}).empty());
    CHECK(gaps(web, stock + aws_admitting("a", {"a", "d"})).empty());
    CHECK(gaps(web, stock + aws_admitting("a", {"d"})) == "tcp 80-90?");
    CHECK(gaps(web, stock + aws_group("a", aws_tcp(80, 90), "")) == "tcp 80-90?");
    CHECK(gaps(esp, stock + most) == "esp");
}

TEST_CASE("AWS: groups that refer to each other may hold different nodes") {
    const auto control = aws_admitting("a", {"a", "b"});
    CHECK(gaps(web, control + aws_admitting("b", {"a", "b"})).empty());
    CHECK(gaps(web, control + aws_admitting("b", {"b"})) == "tcp 80-90?");
    CHECK(gaps(web, control + aws_admitting("b", {"a"})) == "tcp 80-90?");
    CHECK(gaps(web, control + aws_admitting("b", {"b"}), {"a", "b"}).empty());
    CHECK(gaps(web, aws_admitting("a", {"b"}) + aws_group("b", "", "")) == "tcp 80-90?");
    const auto only_to_a = R"({"IpProtocol": "-1", "UserIdGroupPairs": [{"GroupId": "a"}]})";
    const auto from_both = aws_tcp(80, 90, R"("UserIdGroupPairs": [{"GroupId": "a"}, {"GroupId": "b"}])");
    CHECK(gaps(web, control + aws_group("b", from_both, only_to_a)) == "tcp 80-90?");
    // Without such a rule, each group adds to what every node admits.
    CHECK(gaps(web, aws_group("a", aws_tcp(80, 84)) +
                        aws_group("b", aws_tcp(85, 90, R"("UserIdGroupPairs": [{"GroupId": "b"}])")))
              .empty());
}

TEST_CASE("a name that two groups have is refused, with their ids") {
    for (const auto& two : {aws_admitting("g1", {"g1"}) + aws_admitting("g2", {}),
                            ibm_group("g1", "g1", "") + ibm_group("g2", "other", "")}) {
        const auto rules = renamed(renamed(two, "g1", "nodes"), "g2", "nodes");
        CHECK_HAS(error_of([&] { return gaps(web, rules, {"nodes"}); }), "several groups are named 'nodes': g1, g2");
        CHECK(gaps(web, rules, {"g1"}).empty());
    }
    CHECK(gaps(web, aws_admitting("a", {"a"}) + aws_admitting("a", {"a"}), {"name-a"}).empty());
}

TEST_CASE("IBM and GCE: groups and tags that need not be the nodes'") {
    const auto* attached = R"({"id": "nic"})";
    CHECK(gaps(web, ibm_group("a", "a", "")).empty());
    CHECK(gaps(web, ibm_group("a", "a", "") + ibm_group("b", "other", attached)) == "tcp 80-90?");
    CHECK(gaps(web, ibm_group("a", "b", attached) + ibm_group("b", "b", attached)) == "tcp 80-90?");
    const auto stock = gce_rule("allowed", "80", R"("sourceRanges": ["0.0.0.0/0"], "targetTags": ["http-server"])");
    CHECK(gaps(web, stock) == "tcp 81-90; tcp 80?");
    CHECK(gaps(web, stock, {"http-server"}) == "tcp 81-90");
}

TEST_CASE("outside traffic counts only where the profile names its source") {
    const auto* ssh = "{protocol: tcp, ports: 22, from: admin}";
    CHECK(gaps(ssh, aws_group("a", "")).empty());
    CHECK(gaps(ssh, aws_group("a", aws_tcp(22, 22)), {}, "admin: 192.0.2.0/24") == "tcp 22");
    CHECK(
        gaps("{protocol: tcp, ports: 22}", aws_group("a", aws_tcp(22, 22, R"("IpRanges": [{"CidrIp": "0.0.0.0/0"}])")))
            .empty());
}

TEST_CASE("GCE: priorities, denies, targets and disabled rules") {
    const auto allow = gce_rule("allowed", "80-90", R"("sourceTags": ["node"], "targetTags": ["node"])");
    const auto deny = [](const std::string& more) {
        return gce_rule("denied", "85", R"("sourceRanges": ["0.0.0.0/0"], )" + more);
    };
    CHECK(gaps(web, allow).empty());
    CHECK(gaps(web, allow + deny(R"("priority": 1000)")) == "tcp 85");
    CHECK(gaps(web, allow + deny(R"("priority": 1001)")).empty());
    CHECK(gaps(web, allow + deny(R"("priority": 1, "disabled": true)")).empty());
    CHECK(gaps(web, allow + gce_rule("denied", "86", R"("direction": "EGRESS", "destinationRanges": ["0.0.0.0/0"])")) ==
          "tcp 86");
    CHECK(gaps(web, allow + gce_rule("denied", "87", R"("sourceRanges": ["10.1.0.0/16"])")) == "tcp 87?");
    const auto other_target = allow + deny(R"("targetTags": ["db"])");
    CHECK(gaps(web, other_target) == "tcp 80-90?");
    CHECK(gaps(web, other_target, {"node"}).empty());
    CHECK(gaps(web, allow, {"db"}) == "tcp 80-90");
    CHECK(gaps(web, "[]") == "tcp 80-90");
    CHECK_HAS(error_of([] {
                  return gaps(web, gce_rule("allowed", "1", R"("network": "x/a")") +
                                       gce_rule("allowed", "1", R"("network": "x/b")"));
              }),
              "several networks");
}

TEST_CASE("IBM: 'all' does not admit ESP") {
    const auto rules = [](const std::string& protocol) {
        return fmt::format(
            R"([{{"direction": "inbound", "protocol": "{}", "remote": {{"id": "g", "name": "nodes"}}, "href": "https://x/security_groups/g/rules/1"}},
                               {{"direction": "outbound", "protocol": "any", "remote": {{"cidr_block": "0.0.0.0/0"}}}}])",
            protocol);
    };
    for (const auto* narrow : {"all", "icmp_tcp_udp", "ah"}) CHECK(gaps(esp, rules(narrow)) == "esp");
    for (const auto* wide : {"esp", "any"}) CHECK(gaps(esp, rules(wide)).empty());
    CHECK(gaps(web, rules("all")).empty());
    CHECK(gaps(esp, rules("quantum")) == "esp?");
}

TEST_CASE("what is no list of rules is refused, not passed") {
    for (const auto* text :
         {"", "NAME NETWORK", "{}", "[1]", R"([{"denied": [], "direction": "in"}])",
          R"({"SecurityGroups": [], "NextToken": "x"})", R"([{"allowed": [], "sourceRanges": ["x"]}])"}) {
        CHECK_HAS(error_of([&] { return parse_cloud_rules(text, "rules"); }), "exit 2");
    }
}

}  // namespace imagebake
