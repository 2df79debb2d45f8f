#include "support/oven.h"

namespace imagebake {

TEST_CASE("a block or a later sysctl fails the bake with its line, unless the profile itself removes the file") {
    Oven oven;
    oven.guest.file("/etc/modprobe.d/cve.conf", "\ninstall esp4 /bin/false\n");
    CHECK(oven.refusal() == "no error");
    CHECK_HAS(oven.refusal("components: ipsec"), "exit 1\n/etc/modprobe.d/cve.conf:2: error:");
    CHECK(oven.refusal("{components: ipsec, files: {path: /etc/modprobe.d/cve.conf, absent: true}}") == "no error");
    oven.guest.file("/etc/sysctl.d/99-cis.conf", "net.ipv4.ip_forward = 0\n");
    CHECK_HAS(oven.refusal(), "exit 1\n/etc/sysctl.d/99-cis.conf:1: error:");
    CHECK(oven.refusal("files: {path: /etc/sysctl.d/99-cis.conf, content: ''}") == "no error");
    CHECK_HAS(oven.refusal("files: {path: /lib/sysctl.d/zz.conf, content: net.bridge.bridge-nf-call-iptables=0}"),
              "/usr/lib/sysctl.d/zz.conf:1");
}

TEST_CASE("compiled SELinux rules under the name of text never reach libselinux") {
    Oven oven;
    oven.guest.file("/etc/selinux/config", "SELINUX=enforcing\n");
    oven.guest.file("/etc/selinux/targeted/contexts/files/file_contexts", "/.* a:b:c\n");
    oven.guest.file("/etc/selinux/targeted/contexts/files/file_contexts.local", "\x8a\xff\x7c\xf9");
    CHECK_HAS(oven.refusal(), "file_contexts.local in the image is compiled");
}

TEST_CASE("a mistyped module is refused by name, in an image that is otherwise fine") {
    Oven oven;
    oven.installs(fmt::format("Provides: kernel-modules-extra-uname-r = {}\n", Oven::release));
    REQUIRE(oven.refusal() == "no error");
    const auto refusal = oven.refusal("modules: {load: br_netfiltr}");
    CHECK_HAS(refusal, "module br_netfiltr is not on disk");
    CHECK_HAS(refusal, "br_netfilter");
}

TEST_CASE("a profile may replace the boot entry that blocks a module, and may not write one") {
    Oven oven;
    const auto entry = fmt::format("/boot/loader/entries/{}.conf", Oven::release);
    const auto replacing = [&](const std::string& options) {
        oven.write("entry", Oven::boot_entry(Oven::release, options));
        return "files: {path: " + entry + ", source: entry}";
    };
    CHECK_HAS(oven.refusal(replacing("module_blacklist=br_netfilter")), "module br_netfilter");
    oven.guest.file(entry, Oven::boot_entry(Oven::release, "module_blacklist=br_netfilter"));
    CHECK_HAS(oven.refusal(), entry);
    oven.bake(replacing("quiet"));
    CHECK(failed_checks(oven.check()).empty());
}

TEST_CASE("the mode file is read as the node reads it") {
    Oven oven;
    oven.bake("files: {path: /etc/imagebake/mode, content: \"# until the audit is done\\nnone  # for now\\n\"}");
    CHECK_HAS(oven.verdict("firewall-table"), "mode none, by override");
    CHECK_HAS(oven.refusal("files: {path: /etc/imagebake/mode, content: enfroce}"), "must hold one word");
}

TEST_CASE("an unbaked SELinux image is said to be unbaked") {
    Oven oven;
    CHECK_HAS(oven.verdict("labels"), "does not use SELinux");
    oven.guest.file("/etc/selinux/config", "SELINUX=enforcing\n");
    CHECK_HAS(oven.verdict("labels"), "the image is not baked");
}

TEST_CASE("each sabotage of a baked image fails its own check") {
    const std::vector<Halves> removals{
        {"/etc/modules-load.d/imagebake.conf", "modules-loaded"},
        {"/etc/modules-load.d/imagebake.conf", "conntrack-sysctl"},
        {"/etc/modules-load.d/imagebake.conf", "ipset"},
        {fmt::format("/usr/lib/modules/{}/overlay.ko", Oven::release), "modules-present"},
        {"/etc/sysctl.d/90-imagebake.conf", "forwarding"},
        {"/etc/sysctl.d/90-imagebake.conf", "sysctls"},
        {"/etc/systemd/system/firewalld.service", "units-masked"},
        {"/etc/imagebake/host.nft", "firewall-table"},
        {"/usr/sbin/imagebake-verify", "verifier"},
        {"/etc/mine", "files"}};
    Oven oven;
    oven.bake("files: {path: /etc/mine, content: x}");
    REQUIRE(failed_checks(oven.check()).empty());
    const auto baked = oven.guest.entries;
    for (const auto& [path, check] : removals) {
        oven.guest.entries = baked;
        REQUIRE(oven.guest.entries.erase(GuestPath(path)) == 1);
        CHECK_HAS(oven.verdict(check), "fail: ");
    }
}

}  // namespace imagebake
