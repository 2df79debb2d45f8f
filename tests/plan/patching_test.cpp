#include "plan/boot_settings.h"
#include "report/comparison.h"
#include "support/oven.h"

namespace imagebake {
namespace {

const std::string oven_entry = fmt::format("/boot/loader/entries/{}.conf", Oven::release);

}  // namespace

TEST_CASE("arguments reach every entry and the next kernel's, and go when nobody wants them") {
    Oven oven;
    oven.guest.file(oven_entry, Oven::boot_entry(Oven::release, "quiet psi=1 psi=0 modprobe.blacklist=ip_set $tuned"));
    oven.guest.file("/etc/default/grub",
                    "GRUB_CMDLINE_LINUX='quiet psi=0'  # ours\nGRUB_CMDLINE_LINUX_DEFAULT=console=tty0\n");
    CHECK_HAS(oven.refusal(), "Lift it with kernel: {arguments: {remove:");
    const std::string lift = "'modprobe.blacklist=*'";
    const auto text = "kernel: {arguments: {add: [psi=1, 'console=ttyS0,115200'], remove: [quiet, " + lift + "]}}";
    CHECK_HAS(oven.verdict("kernel-arguments", text), "has another value after psi=1");
    oven.bake(text);
    CHECK_HAS(oven.guest.text(oven_entry), "options root=LABEL=root psi=0 $tuned psi=1 console=ttyS0,115200\n");
    CHECK(oven.guest.text("/etc/kernel/cmdline") == "root=LABEL=root psi=0 psi=1 console=ttyS0,115200\n");
    CHECK(oven.guest.text("/etc/default/grub") ==
          "GRUB_CMDLINE_LINUX='psi=0 psi=1 console=ttyS0,115200'  # ours\nGRUB_CMDLINE_LINUX_DEFAULT=\"console=tty0 "
          "console=ttyS0,115200\"\n");
    CHECK(oven.plan(text).empty());
    CHECK(oven.plan(std::nullopt).empty());

    oven.bake("kernel: {arguments: {remove: [" + lift + "]}}");
    CHECK_HAS(oven.guest.text(oven_entry), "options root=LABEL=root psi=0 $tuned psi=1 quiet\n");
}

TEST_CASE("an argument that comes from one of GRUB's variables cannot be removed in silence") {
    Oven oven;
    oven.guest.file(oven_entry, Oven::boot_entry(Oven::release, "$extra"));
    oven.guest.file("/boot/grub2/grubenv", "extra=quiet\n");
    CHECK_HAS(oven.refusal("kernel: {arguments: {remove: [quiet]}}"), "has the argument quiet");
}

TEST_CASE("a shell that reads our settings for GRUB ends up with the profile's arguments") {
    Desk desk;
    const auto profile = desk.profile("kernel: {arguments: {add: [psi=1], remove: [esac, quiet, 'console=*']}}");
    const auto script = "GRUB_CMDLINE_LINUX='console=tty0 a=* psi=1'; GRUB_CMDLINE_LINUX_DEFAULT='quiet psi=0'\n" +
                        grub_settings_text(profile.kernel) +
                        R"(echo "$GRUB_CMDLINE_LINUX | $GRUB_CMDLINE_LINUX_DEFAULT")";
    CHECK(words(run_program({"sh", "-ec", script}).out) == Strings{"a=*", "psi=1", "|", "psi=0", "psi=1"});
}

TEST_CASE("a kernel that the image has becomes the default, and keep counts it first") {
    Oven oven;
    const std::string older = "6.12.0-1.el10.x86_64";
    oven.add_kernel(older, "");
    const auto text = "kernel: {version: " + older + "}";
    CHECK_HAS(oven.verdict("kernel", text), "fail: the default kernel is 6.12.0-55");
    CHECK(oven.needs("kernel: {keep: 1, version: " + older + "}").kernels.removed ==
          std::vector{KernelRelease(Oven::release)});
    oven.bake(text);
    CHECK_HAS(oven.verdict("kernel"), "pass: " + older);
    CHECK(oven.guest.text("/boot/grub2/grubenv").size() == 1024);
}

TEST_CASE("a new kernel is asked for with the module package that the old one lacks") {
    Oven oven;
    oven.add_kernel(Oven::release, "ip_set");
    oven.guest.remove({GuestPath(fmt::format("/usr/lib/modules/{}/ip_set.ko", Oven::release))});
    const auto names = [&](const std::string& keep) {
        const auto needed = oven.needs("kernel: {version: 6.12.0-99.el10.x86_64, keep: " + keep + "}");
        return texts(needed.install, std::mem_fn(&PackageRequest::name));
    };
    CHECK(names("1") == Strings{"kernel-modules-extra-6.12.0-99.el10.x86_64"});
    CHECK(names("all").size() == 2);
}

TEST_CASE("a module's options and blocks are proven") {
    Oven oven;
    const std::string text = "modules: {options: {nf_conntrack: {hashsize: 262144}}, block: [dccp]}";
    CHECK_HAS(oven.verdict("module-settings", text), "dccp is not blocked");
    oven.bake(text);
    oven.guest.file("/etc/modprobe.d/zzz.conf", "options nf-conntrack acct=1 hashsize=0x40000\n");
    CHECK_HAS(oven.verdict("module-settings"), "pass");
    oven.guest.file("/etc/modprobe.d/zzz.conf", "options nf_conntrack hashsize=1\n");
    CHECK_HAS(oven.refusal(text), "is set to 1, not 262144");
    CHECK_HAS(oven.refusal("modules: {options: {xfs: {a: 1}}}"), R"(add: ["xfs.a=1"])");
    CHECK_HAS(oven.refusal("modules: {options: {nf_contrack: {a: 1}}}"), "did you mean 'nf_conntrack'");
    CHECK_HAS(oven.refusal("modules: {block: [xfs]}"), "xfs is built in");
    CHECK_HAS(oven.refusal("modules: {block: [overlay]}"), "both blocked and needed");
}

TEST_CASE("what a bake replaced or disabled comes back, but no key and nothing that was to be absent") {
    Oven oven;
    oven.unit("daily.service", "WantedBy=multi-user.target", true);
    oven.guest.add({.path = "/etc/chrony.conf"_guest, .mode = 0640, .gid = 98, .content = Content("vendor's")});
    oven.guest.link("/etc/localtime", "UTC");
    oven.guest.file("/etc/ssh/ssh_host_rsa_key", "secret");
    oven.guest.file("/etc/gone");
    oven.guest.file("/etc/tls.key", "-----BEGIN PRIVATE KEY-----");
    const auto fresh = oven.guest.entries;
    const auto text = [](const std::string& content) {
        return "{units: {disable: [daily]}, files: [{path: /etc/chrony.conf, content: " + content +
               "}, {path: /etc/localtime, link: CET}, {path: /etc/ssh/ssh_host_rsa_key, content: ''}, "
               "{path: /etc/gone, absent: true}, {path: /etc/tls.key, content: ''}]}";
    };
    CHECK_HAS(oven.verdict("units-disabled", text("one")), "fail");
    oven.bake(text("one"));
    oven.bake(text("two"));
    CHECK(oven.plan(text("two")).empty());
    CHECK(oven.plan(std::nullopt).empty());
    for (const auto& [path, entry] : oven.guest.entries)
        CHECK((entry.content != Content("secret") && !has(entry.content.bytes(), "BEGIN PRIVATE")));

    oven.bake();
    for (const auto* path :
         {"/etc/chrony.conf", "/etc/localtime", "/etc/systemd/system/multi-user.target.wants/daily.service"})
        CHECK(read_entry(oven.guest, GuestPath(path), 0) == fresh.at(GuestPath(path)));
    CHECK(!oven.guest.lstat("/etc/gone"_guest));
    CHECK(!oven.guest.lstat("/etc/imagebake/originals"_guest));
    CHECK(oven.plan().empty());
}

TEST_CASE("generalize takes out what a hook leaves too, and spares what the profile writes") {
    Oven oven;
    oven.guest.file("/etc/machine-id", "0123456789abcdef0123456789abcdef\n");
    oven.guest.file("/etc/dnf/dnf.conf", "[main]\nproxy = http://user:secret@proxy\n");
    oven.guest.file("/home/a/.ssh/authorized_keys");
    oven.guest.program = [&](const Command&) {
        oven.guest.file("/var/log/app/hook.log", "secret");
        return CommandResult{};
    };
    const std::string text =
        "{generalize: true, hooks: {run: a}, files: [{path: /var/tmp/kept/file, content: x}, "
        "{path: /root/.ssh/authorized_keys, content: ours}]}";
    CHECK_HAS(oven.verdict("identity", text), "/etc/machine-id is left");
    CHECK(oven.warnings(text).empty());
    oven.bake(text);
    const auto texts_of = [&](const Strings& paths) {
        return texts(paths, [&](const auto& path) { return oven.guest.text(path); });
    };
    CHECK(texts_of({"/etc/machine-id", "/var/log/app/hook.log", "/etc/dnf/dnf.conf", "/home/a/.ssh/authorized_keys"}) ==
          Strings{"", "", "[main]\n", "(missing)"});
    CHECK(texts_of({"/root/.ssh/authorized_keys", "/var/tmp/kept/file"}) == Strings{"ours", "x"});
    CHECK(oven.plan(text).empty());
}

TEST_CASE("generalize leaves the network's settings where cloud-init would not write them again") {
    Oven oven;
    oven.guest.file("/usr/bin/cloud-init");
    oven.guest.file("/etc/netplan/50-cloud-init.yaml");
    CHECK(oven.plan("generalize: true").cleaning.size() == 1);
    oven.guest.file("/etc/cloud/cloud.cfg.d/99-disable-network-config.cfg", "network: {config: disabled}\n");
    CHECK(oven.plan("generalize: true").cleaning.empty());
}

TEST_CASE("slips in the keys for patching are named") {
    Desk desk;
    const auto refusal = [&](const std::string& text) { return error_of([&] { return desk.profile(text); }); };
    CHECK_HAS(refusal("upgrade: true"), "must be none, security or all");
    CHECK_HAS(refusal("upgrade:"), "has no value");
    CHECK_HAS(refusal("packages: [{name: a, version: }]"), "has no value");
    CHECK_HAS(refusal("packages: ['a<=1']"), "not a valid package name");
    CHECK_HAS(refusal("packages: [a=1, a=2]"), "listed twice");
    CHECK_HAS(refusal("packages: [{name: a=1, absent: true}]"), "can have no version");
    CHECK_HAS(refusal("kernel: {version: newest}"), "is no kernel version");
    CHECK_HAS(refusal("kernel: {keep: 0}"), "from 1 up");
    CHECK_HAS(refusal("kernel: {arguments: {add: [console=ttyS0,115200]}}"), "as two arguments");
    CHECK_HAS(refusal("kernel: {arguments: {add: ['a=$(reboot)']}}"), "not a valid kernel argument");
    CHECK_HAS(refusal("kernel: {arguments: {remove: ['r*']}}"), "would remove root=");
    CHECK_HAS(refusal("modules: {options: {a: {b: 'c d'}}}"), "not a valid value");
    CHECK_HAS(refusal("labels: {a b: c}"), "not a valid label");
    CHECK_HAS(refusal("units: {enable: [a], disable: [a]}"), "both enabled and disabled");
    CHECK(desk.profile("labels: {month: 2026.10}").labels.at("month") == "2026.10");
    CHECK(desk.profile("packages: [nftables=1:1.1*]").packages.at(0).version == "1:1.1*");
}

TEST_CASE("a comparison is one line for each change, whatever the images hold") {
    const Description before{.packages = {{"ssl", "1", "x"}, {"gone", "1", "x"}}, .labels = {{"month", "11"}}};
    const Description after{.packages = {{"ssl", "2", "x"}, {"new\n```", "1", "x"}}, .labels = {{"month", "12"}}};
    CHECK(Comparison::of(before, after).text() ==
          "### Labels (1)\n\n```diff\n! month: 11 -> 12\n```\n\n"
          "### Packages (3)\n\n```diff\n- gone: 1\n+ new\\n```: 1\n! ssl: 1 -> 2\n```\n");
    CHECK(!Comparison::of({.ruleset = "drop\naccept\n"}, {.ruleset = "accept\ndrop\n"}).empty());
    CHECK(Comparison::of(before, before).text() == "Nothing differs.\n");
    CHECK_HAS(error_of([] { return Description::parse(R"({"schema": 1, "packages": []})", "a.lock"); }),
              "a.lock cannot be compared");
}

}  // namespace imagebake
