// Slips that YAML, or a loose reading of it, would let through with another meaning.
#include "profile/document.h"
#include "support/testing.h"

namespace imagebake {

TEST_CASE("a slip that would change the meaning is refused at its place") {
    Desk desk;
    for (const auto& [text, words] : std::vector<Halves>{
             {"firewall:\n  allow:\n  - protocol: tcp\n    reason: 'db\n    ports: 5432\n", ":4:13: error: this quote"},
             {"description: \"prod\npackages: [a]", ":1:14: error: this quote is never closed"},
             {"hooks:\n- run: ! grep -q swap /etc/fstab", ":2:8: error: YAML reads '!' as a tag"},
             {"files: {path: /a, content: !!binary aGk=}", "as a tag"},
             {"packages: !include [a]", "as a tag"},
             {"files:\n  path: /a\n  content: #!/bin/sh", "'content' has no value"},
             {"x-c: &c [curl]\npackages:\n  <<: *c", ":3:3: error: '<<' merges only maps"},
             {"firewall: {networks: {admins: 192.0.2.0/24}}", "did you mean 'admin'?"},
             {"firewall:\n  networks:\n    admin:\n", "'admin' has no value"},
             {"files: [{path: /a, content: a}, {path: /a, link: b}]", ":1:33: error: /a is already listed"},
             {"sysctls: {/proc/sys/vm/swappiness: 1}", "did you mean 'vm.swappiness'?"},
             {"sysctls: {Net.core.somaxconn: 1}", "did you mean 'net.core.somaxconn'?"},
             {"sysctls: {vm.max_map_count: 262_144}", "did you mean '262144'?"},
             {"units: {mask: dnf-automatic.timr}", "did you mean 'dnf-automatic.timer'?"},
             {"drop: {components: [ipsec]}", ":1:21: error: cannot drop component"},
             {"extends: /dev/null", "not a regular file"},
             {std::string("\xff\xfe#\0\r\0\n\0", 8), "UTF-16"}}) {
        CHECK_HAS(error_of([&, &yaml = text] { return desk.profile(yaml); }), words);
    }
}

TEST_CASE("what only looks like a slip has its plain meaning") {
    Desk desk;
    for (const auto& [text, part] :
         std::vector<Halves>{{"sysctls: {net.ipv4.ip_forward: yes}", R"("net.ipv4.ip_forward":{"value":"1")"},
                             {"sysctls: {kernel.printk_devkmsg: on}", R"("value":"on")"},
                             {"x-c: &c [curl]\npackages: [*c, vim]", R"({"name":"curl")"},
                             {"hooks: {run: '! true'}", R"("run":"! true")"},
                             {"files: {path: /a, content: !!str 1}\n...\n", R"("content":"1")"},
                             {"files:\n  path: /a\n  content: |\n    no final newline", R"(newline\n")"},
                             {"units: {mask: org.example.agent}", "org.example.agent.service"},
                             {"firewall: {networks: {office: 192.0.2.0/24, admin: []}}", R"("admin":[])"}}) {
        CHECK_HAS(profile_document(desk.profile(text), Audience::author).dump(), part);
    }
}

TEST_CASE("a key without a value does not stand for its default") {
    Desk desk;
    for (const auto& [around, keys] : std::vector<Halves>{
             {"@", "schema description extends"},
             {"firewall: {@}", "mode"},
             {"firewall: {allow: {protocol: tcp, @}}", "untracked_replies reason"},
             {"verifier: {@}", "cilium_settle"},
             {"applies_to: {@}", "ID"},
             {"modules: {package: {name: a, @}}", "provides companion"},
             {"files: {path: /a, content: a, @}", "mode owner group if_exists source archive link directory absent"},
             {"hooks: {run: a, @}", "timeout script"},
             {"repositories: {url: 'https://a', @}", "suite repo_gpgcheck fallback only_on"}}) {
        for (const auto& key : words(keys)) {
            const auto text = replace_all(around, "@", key + ": ");
            CHECK_HAS(error_of([&] { return desk.profile(text); }), "'" + key + "' has no value");
        }
    }
    for (const auto* text : {"firewall: {mode: ''}", "firewall: {mode: ~}", "firewall:\n  mode: #enforce",
                             "repositories: {url: 'https://a', repo_gpgcheck: ' '}"}) {
        CHECK_HAS(error_of([&] { return desk.profile(text); }), "has no value");
    }
}

TEST_CASE("a sysctl value that the kernel cannot read is refused") {
    Desk desk;
    for (const auto& [setting, words] :
         std::vector<Halves>{{"vm.max_map_count: 262,144", "did you mean '262144'?"},
                             {"vm.max_map_count: 262 144", "did you mean '262144'?"},
                             {"vm.max_map_count: 262\u00a0144", "did you mean '262144'?"},
                             {"net.ipv4.ip_local_port_range: “1024 65000”", "did you mean '1024 65000'?"},
                             {"net.ipv4.ip_local_port_range: 1024-65000", "did you mean '1024 65000'?"},
                             {"net.ipv4.tcp_rmem: 4096, 87380, 6291456", "did you mean '4096 87380 6291456'?"},
                             {"net.ipv4.ip_local_reserved_ports: 80, 443", "did you mean '80,443'?"},
                             {"net.ipv4.tcp_congestion_control: ‘bbr’", "did you mean 'bbr'?"},
                             {"kernel.core_pattern: '\"|/bin/false\"'", "did you mean '|/bin/false'?"},
                             {"kernel.panic: −1", "cannot read"},
                             {"net.core.rmem_max: 16M", "cannot read"},
                             {"fs.file-max: 1e6", "cannot read"},
                             {"fs.file-max: 99999999999999999999", "cannot read"},
                             {"vm.swappiness: 1.0", "cannot read"},
                             {"vm.swappiness: +1", "cannot read"},
                             {"vm.swappiness: 08", "cannot read"},
                             {"kernel.sysrq: = 1", "cannot read"},
                             {"net.ipv4.ip_forward: enabled", "cannot read"}}) {
        CHECK_HAS(error_of([&, &line = setting] { return desk.profile("sysctls:\n  " + line); }), words);
    }
}

TEST_CASE("a sysctl value that the kernel can read is kept as it is") {
    Desk desk;
    for (const auto& [key, value] : std::vector<Halves>{{"net.ipv4.ip_local_reserved_ports", "80,443,30000-32767"},
                                                        {"net.ipv4.ping_group_range", "100 200"},
                                                        {"net.ipv4.tcp_allowed_congestion_control", "reno bbr"},
                                                        {"net.ipv6.conf.all.stable_secret", "2001:db8::1"},
                                                        {"net.core.rps_default_mask", "00ff,ffffffff"},
                                                        {"net.netfilter.nf_log.2", "nf_log_ipv4"},
                                                        {"kernel.core_pattern", "%e.core"},
                                                        {"kernel.shmmax", "18446744073692774399"},
                                                        {"kernel.sysrq", "0x1F"},
                                                        {"kernel.panic", "-1"},
                                                        {"dev.vendor.policy", "fast,quiet"}}) {
        const auto profile = desk.profile(fmt::format("sysctls: {{{}: '{}'}}", key, value));
        CHECK(profile_document(profile, Audience::author)["sysctls"][key]["value"] == value);
    }
}

TEST_CASE("the manifest of an image that was baked with an unreadable sysctl still loads") {
    Desk desk;
    auto baked = profile_document(desk.profile("sysctls: {vm.max_map_count: 1}"), Audience::everyone);
    baked["sysctls"]["vm.max_map_count"]["value"] = "262,144";
    CHECK_HAS(profile_document(desk.library.resolve_baked({}, "old", baked), Audience::everyone).dump(), "262,144");
}

TEST_CASE("files of one name in two directories are two files") {
    Desk desk;
    desk.write("a/part é, 1.yaml", "{packages: aa, hooks: setup.sh}");
    desk.write("b/part é, 1.yaml", "{packages: bb, hooks: setup.sh}");
    desk.write("a/setup.sh", "");
    const auto second = desk.write("b/setup.sh", "");
    desk.write("both.yaml", "components: ['a/part é, 1.yaml', 'b/part é, 1.yaml', './a/part é, 1.yaml']");
    CHECK(desk.profile("extends: both.yaml").hooks.size() == 2);
    for (const std::string drop :
         {"hooks: a/setup.sh", "hooks: {script: a/setup.sh}", "components: ['a/part é, 1.yaml']"}) {
        const auto hooks = desk.profile("{extends: both.yaml, drop: {" + drop + "}}").hooks;
        CHECK(texts(hooks, [](const HookSpec& hook) { return hook.script()->string(); }) == Strings{second});
    }
}

TEST_CASE("a later file comes after an earlier tree, and conditional files stand side by side") {
    Desk desk;
    desk.write("tree/app.conf", "");
    desk.write("parent.yaml",
               "{extends: base, files: [{path: /app/app.conf, content: a}, {path: /app, source: tree}]}");
    const auto last = desk.profile("{extends: parent.yaml, files: {path: /app/app.conf, content: b}}").files.back();
    CHECK(std::get<FileSpec::Text>(last.what).content == "b");
    const auto files =
        desk.profile("files: [{path: /a, content: deb, if_exists: /deb}, {path: /a, content: el, if_exists: /el}]")
            .files;
    CHECK(std::count_if(files.begin(), files.end(), [](const auto& file) { return file.path.str() == "/a"; }) == 2);
}

TEST_CASE("'..' starts from where a linked directory really is") {
    Desk desk;
    desk.write("real/common.yaml", "{extends: base, packages: right}");
    desk.write("common.yaml", "{extends: base, packages: wrong}");
    const auto file = desk.write("real/sub/n.yaml", "extends: ../common.yaml");
    fs::create_directory_symlink(file.parent_path(), desk.scratch.path() / "current");
    CHECK(desk.profile("extends: current/n.yaml").packages.back().name == "right");
}

}  // namespace imagebake
