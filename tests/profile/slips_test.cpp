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
        CHECK(texts(hooks, [](const HookSpec& hook) { return hook.script.string(); }) == Strings{second});
    }
}

TEST_CASE("a later file comes after an earlier tree, and conditional files stand side by side") {
    Desk desk;
    desk.write("tree/app.conf", "");
    desk.write("parent.yaml",
               "{extends: base, files: [{path: /app/app.conf, content: a}, {path: /app, source: tree}]}");
    CHECK(desk.profile("{extends: parent.yaml, files: {path: /app/app.conf, content: b}}").files.back().text == "b");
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
    CHECK(desk.profile("extends: current/n.yaml").packages.back().what == "right");
}

}  // namespace imagebake
