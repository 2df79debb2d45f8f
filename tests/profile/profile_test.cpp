#include "profile/document.h"
#include "profile/merge.h"
#include "support/testing.h"

namespace imagebake {
namespace {

std::string merged_text(const Profile& profile) { return profile_document(profile, Audience::author).dump(); }

template <typename Entries>
Strings names_of(const Entries& entries) {
    return texts(entries, [](const auto& entry) { return entry.what.str(); });
}

}  // namespace

TEST_CASE("maps merge, lists add, scalars and networks are replaced, and drop takes away") {
    Desk desk;
    desk.write("site/parent.yaml", R"(
        extends: rocky10-gce
        components: [calico-bgp, ipsec]
        sysctls: {vm.swappiness: 10, fs.file-max: 5}
        firewall: {mode: enforce, networks: {admin: [192.0.2.0/24, 198.51.100.0/24]}}
        files: [{path: /etc/motd, source: motd}])");
    const auto motd = desk.write("site/motd", "");
    const auto profile = desk.profile(R"(
        extends: site/parent.yaml
        modules: {load: ip_vs}
        sysctls: {vm.swappiness: 0}
        firewall: {networks: {admin: [192.0.2.7]}}
        drop:
          components: ipsec
          modules: {load: overlay}
          units: {mask: ufw}
          firewall: {allow: {protocol: tcp, ports: 30000-30009}})");
    CHECK(names_of(profile.load) == Strings{"nf_tables", "nf_conntrack", "ip_set", "br_netfilter", "ip_vs"});
    CHECK(profile.components == Strings{"hazards", "calico-bgp", "calico", "cni-host"});
    CHECK_HAS(merged_text(profile), R"("vm.swappiness":{"value":"0")");
    CHECK_HAS(merged_text(profile), R"("fs.file-max":{"value":"5")");
    CHECK_HAS(merged_text(profile), R"("admin":["192.0.2.7/32"])");
    CHECK_HAS(merged_text(profile), R"("protocol":"tcp","ports":["30010-32767"])");
    CHECK_HAS(merged_text(profile), R"("protocol":"udp","ports":["30000-32767"])");
    CHECK(profile.firewall.mode() == FirewallMode::enforce);
    CHECK(std::get<FileSpec::Copy>(profile.files.back().what).source == motd);
    CHECK_FALSE(profile.masks("ufw.service"));
}

TEST_CASE("a bridge or conntrack sysctl brings its module") {
    Desk desk;
    const auto profile = desk.profile(
        "{drop: {modules: {load: [br_netfilter, nf_conntrack]}}, sysctls: {net.netfilter.nf_conntrack_max: 9}}");
    CHECK(names_of(profile.load) == Strings{"nf_tables", "ip_set", "overlay", "br_netfilter", "nf_conntrack"});
}

TEST_CASE("profiles as people type them give the clean file's result") {
    Desk desk;
    const std::string clean =
        "schema: 1\nmodules:\n  require: [xt_bpf]\nfiles:\n  - path: /a\n    mode: \"0640\"\n    content: |\n      x\n"
        "firewall:\n  allow:\n    - {protocol: tcp, ports: [80, 443]}\n";
    const auto expected = merged_text(desk.profile(clean));
    CHECK_HAS(expected, R"("content":"x\n","mode":"0640")");
    for (const auto& [from, to] :
         std::vector<Halves>{{"\n", "\r\n"},
                             {"\n", "\r"},
                             {"schema", "\xef\xbb\xbfschema"},
                             {"schema: 1", "---"},
                             {"\"0640\"", "0640"},
                             {"\"0640\"", "640"},
                             {"\"0640\"", "0o640"},
                             {"tcp", "TCP"},
                             {"tcp", "6"},
                             {"xt_bpf", "xt-bpf"},
                             {"[xt_bpf]", "xt_bpf"},
                             {"    - {", "    {"},
                             {"[80, 443]", "'443, 80'"},
                             {"files:", "hooks:\nunits: {}\nsysctls: []\nfiles:"},
                             {"schema: 1", "x-web: &web {protocol: udp}\nx-b: &b 1\nschema: *b"},
                             {"{protocol: tcp,", "{<<: &web {protocol: tcp, ports: 1},"}}) {
        INFO(to);
        CHECK(merged_text(desk.profile(replace_all(clean, from, to))) == expected);
    }
}

TEST_CASE("every mistake is reported together, with its place and the nearest name") {
    Desk desk;
    desk.write("other.yaml", "extends: node.yaml");
    const auto message = error_of([&] {
        return desk.profile(
            "extends: other.yaml\nmodulse: {}\npackages: [a]\npackages: [b]\ncomponents: [calico-bpg]\nfirewall:\n"
            "  networks: {nodes: [10.0.0.0/33, 10.1.2.0/16]}\n  allow:\n    - {protocol: tpc, ports: [70000, 9-1], "
            "from: nodez}\n"
            "    - {protocol: tcp, ports: []}\nfiles: [{path: etc/x, content: a, mode: 999}]\n");
    });
    for (const auto* part :
         {"exit 2", "node.yaml:2:1: error: unknown key 'modulse'\n  hint: did you mean 'modules'?",
          "node.yaml:4:1: error: duplicate key 'packages'", "node.yaml:5:14: error: there is no component 'calico-bpg'",
          "node.yaml:7:22: error: '10.0.0.0/33' is not a network", "did you mean '10.1.0.0/16'?",
          "'tpc' is not an IP protocol", "node.yaml:9:31: error: '70000' is not a port", "'9-1' is not a port",
          "did you mean 'nodes'?", "'ports' is empty", "not an absolute path", "'999' is not a file mode",
          "other.yaml:1:10: error: 'extends' goes in a circle: node.yaml -> other.yaml -> node.yaml"}) {
        CHECK_HAS(message, part);
    }
}

TEST_CASE("what a profile may not say") {
    Desk desk;
    std::string bomb = "x-0: &a0 [x]\n";
    for (int i = 1; i < 30; ++i) bomb += fmt::format("x-{0}: &a{0} [*a{1}, *a{1}, *a{1}]\n", i, i - 1);
    for (const auto& [text, words] :
         std::vector<Halves>{{"components: [cilium, calico-bgp]", "cannot be chained"},
                             {"components: [flannel, calico-vxlan]", "cannot be chained"},
                             {"verifier: {gate: sshd}", "could lock you out"},
                             {"verifier: {gate: a.timer}", "only a service"},
                             {"units: {enable: firewalld}", "both masked and enabled"},
                             {"drop: {modules: {load: overlai}}", "did you mean 'overlay'?"},
                             {"schema: 2", "reads schema 1"},
                             {"```yaml\nschema: 1", "remove the ```"},
                             {"a: [", "node.yaml:1:"},
                             {"packages: a\n---\npackages: b", "second document"},
                             {"firewall: {interfaces: 'a\" accept; flush ruleset'}", "not a valid interface name"},
                             {"firewall: {networks: {'a { }': 10.0.0.0/8}}", "not a valid network name"},
                             {"sysctls: {a.b: \"1\\nc.d=2\"}", "one line"},
                             {"hooks: missing.sh", "there is no file"},
                             {bomb, "past the limit"},
                             {"a: &a [*a]", "its own anchor"}}) {
        CHECK_HAS(error_of([&, &yaml = text] { return desk.profile(yaml); }), words);
    }
    for (const auto& fine : {Strings{"calico-bgp", "calico-bpf", "calico-vxlan"}, Strings{"cilium", "aws-vpc-cni"},
                             Strings{"calico", "flannel"}}) {
        CHECK(error_of([&] { return desk.profile("", fine); }) == "no error");
    }
}

TEST_CASE("the profile is detected from os-release and the cloud's packages") {
    const Desk desk;
    const auto detect = [&](const std::string& id, const std::string& version, const Strings& packages) {
        return desk.library.detect({{"ID", id}, {"VERSION_ID", version}}, packages).name;
    };
    CHECK(detect("rhel", "10.1", {"rh-amazon-rhui-client"}) == "rhel10-ami");
    CHECK(detect("rocky", "10.0", {"google-compute-engine"}) == "rocky10-gce");
    CHECK(detect("rhel", "10.0", {"google-compute-engine"}) == "el10");
    CHECK(detect("almalinux", "10.1", {}) == "el10");
    CHECK(detect("ubuntu", "24.04", {}) == "ubuntu24");
    CHECK(detect("debian", "13", {}) == "debian13");
    CHECK_HAS(error_of([&] { return detect("rocky", "9.6", {}); }), "unsupported distribution");
}

TEST_CASE("every shipped entry has a reason of its own") {
    const Desk desk;
    for (const auto& component : desk.library.component_names())
        CHECK_FALSE(has(merged_text(desk.library.resolve({"el10", {component}})), "listed in"));
}

TEST_CASE("a manifest cannot name a file of the host, or a repository") {
    const Desk desk;
    for (const auto* text : {R"({"files":[{"path":"/a","source":"/etc/passwd"}]})", R"({"hooks":["/bin/sh"]})",
                             R"({"repositories":["file:///etc"]})"}) {
        CHECK_HAS(error_of([&] { return desk.library.resolve_baked({}, "x", parse_json(text)); }), "exit 2");
    }
}

TEST_CASE("property: merging is associative and idempotent, and a merged profile survives a manifest") {
    Desk desk;
    for (unsigned seed = 0; seed < 25; ++seed) {
        INFO("seed " << seed);
        Dice dice(seed);
        const auto layer = [&] {
            std::vector<Problem> problems;
            const auto text = fmt::format(
                "{{modules: {{load: {}}}, sysctls: {{{}: {}}}, files: {{path: /{}, link: {}}}, firewall: {{{}"
                "networks: {{pods: 10.{}.0.0/16}}, allow: [{}, {}]}}}}",
                dice.one_of({"a", "b", "c"}), dice.one_of({"a.a", "b.b"}), dice.below(3), dice.below(2), dice.below(9),
                dice.one_of({"mode: audit, ", "mode: enforce, ", ""}), dice.below(3), dice.flow(), dice.flow());
            auto own = parse_layer(parse_yaml(text, "x", problems), {.origin = {.name = "x"}}, problems).own;
            REQUIRE(problems.empty());
            return own;
        };
        const auto over = [](Profile bottom, const Profile& top) {
            merge(bottom, top);
            return bottom;
        };
        const auto base = over(desk.library.resolve({"el10", {dice.one_of(desk.library.component_names())}}), layer());
        const auto middle = layer();
        const auto top = layer();
        const auto whole = over(over(base, middle), top);
        CHECK(merged_text(whole) == merged_text(over(base, over(middle, top))));
        CHECK(merged_text(whole) == merged_text(over(whole, top)));
        CHECK(merged_text(whole) ==
              merged_text(desk.library.resolve_baked({}, "x", profile_document(whole, Audience::everyone))));
    }
}

TEST_CASE("a profile of 60,000 files is within the limits") {
    std::string text = "files:\n";
    for (int i = 0; i < 60000; ++i) text += fmt::format("- {{path: /opt/{}, content: x}}\n", i);
    CHECK(Desk().profile(text).files.size() == 60000);
}

}  // namespace imagebake
