#include "bake/baker.h"

#include "bake/installer.h"
#include "bake/materials.h"
#include "host/archive.h"
#include "host/log.h"
#include "plan/obstacles.h"
#include "plan/space.h"
#include "support/testing.h"

namespace imagebake {
namespace {

/// A healthy EL image in memory, to be broken in one way at a time.
struct Oven : Desk {
    MemoryGuest guest;
    System system;
    Recipe recipe;

    Oven() {
        log::set_level(log::Level::quiet);
        guest.link("/lib", "usr/lib");
        guest.file("/usr/sbin/nft");
        guest.file("/etc/passwd", "root:x:0:0\nchrony:x:99:98\n");
        installs("");
        add_kernel("6.12.0-55.el10.x86_64", "");
    }

    void installs(const std::string& provides) {
        const auto status =
            "Package: nftables\nVersion: 1\nArchitecture: amd64\nStatus: install ok installed\n" + provides;
        system.installed =
            std::make_shared<Catalogue>(PackageDatabase{PackageFormat::deb, Arch::x86_64, write("status", status)});
    }

    void add_kernel(const std::string& release, const std::string& lacking) {
        system.kernels.push_back({KernelRelease(release), system.kernels.empty()});
        auto& index = system.module_indexes[KernelRelease(release)];
        for (const auto& module : profile("", {"flannel", "ipsec"}).modules()) {
            if (module.what.str() == lacking) continue;
            index.add_dependencies(module.what.str() + ".ko:");
            guest.file(fmt::format("/usr/lib/modules/{}/{}.ko", release, module.what.str()));
        }
    }

    void unit(const std::string& name, const std::string& install, bool enabled = false) {
        guest.file("/usr/lib/systemd/system/" + name, "[Unit]\n[Install]\n" + install);
        if (enabled)
            guest.link("/etc/systemd/system/multi-user.target.wants/" + name, "/usr/lib/systemd/system/" + name);
    }

    /// With no text, the profile is the manifest's.
    Baker baker(const std::optional<std::string>& text) {
        if (const auto manifest = guest.read("/etc/imagebake/manifest.json"_guest))
            system.manifest = Manifest::parse(*manifest);
        recipe.profile =
            text ? profile(*text) : library.resolve_baked({}, system.manifest.value().name, system.manifest->profile);
        recipe.materials = gather_materials(recipe.profile, scratch);
        if (!text) carry_over(*system.manifest, recipe.materials);
        recipe.materials.verifier = Content("verifier");
        return {guest, scratch, recipe, system};
    }
    Plan plan(const std::optional<std::string>& text = "") { return baker(text).plan(); }
    std::string refusal(const std::optional<std::string>& text = "") {
        return error_of([&] { return plan(text); });
    }
    std::string warnings(const std::string& text) {
        return join(texts(plan(text).warnings, [](const Problem& problem) { return describe(problem); }));
    }
    void bake(const std::optional<std::string>& text = "") {
        auto work = baker(text);
        work.apply(work.plan(), {});
        (void)work.verify();
    }

    void archive(const std::vector<ArchiveMember>& members) {
        ArchiveWriter tar(scratch.path() / "a.tar");
        for (const auto& member : members) tar.begin(member);
        tar.close();
    }
};

}  // namespace

TEST_CASE("a missing module asks for the package of exactly that kernel and variant") {
    Oven oven;
    CHECK(oven.plan().requests.empty());
    oven.add_kernel("6.12.0-124.el10.aarch64+64k", "ip_set");
    const auto requests = oven.plan().requests;
    REQUIRE(requests.size() == 1);
    CHECK(requests[0].name == "kernel-64k-modules-extra-6.12.0-124.el10.aarch64");
    CHECK(requests[0].provides == "kernel-64k-modules-extra-uname-r = 6.12.0-124.el10.aarch64+64k");
    oven.installs("Provides: kernel-64k-modules-extra-uname-r (= 6.12.0-124.el10.aarch64+64k)\n");
    CHECK_HAS(oven.refusal(), "exit 1\nerror: kernel 6.12.0-124.el10.aarch64+64k: module ip_set is not on disk");
    CHECK_HAS(oven.refusal("modules: {load: br_netfiltr}"), "exit 1");
    oven.recipe.scope = KernelScope::default_only;
    CHECK(oven.refusal() == "no error");
}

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

TEST_CASE("other firewalls are masked and disabled, and an owner's only by choice") {
    Oven oven;
    oven.unit("firewalld.service", "WantedBy=multi-user.target", true);
    oven.guest.link("/etc/systemd/system/dbus-org.fedoraproject.FirewallD1.service",
                    "/usr/lib/systemd/system/firewalld.service");
    CHECK_HAS(oven.warnings(""),
              "firewalld filters with zone public; it is masked now, and the new ruleset only audits");
    CHECK_FALSE(has(oven.warnings("{components: flannel, firewall: {mode: enforce}}"), "firewalld"));
    oven.guest.file("/etc/firewalld/firewalld.conf", "DefaultZone=trusted\n");
    CHECK(oven.warnings("").empty());
    oven.guest.file("/etc/ufw/ufw.conf", "# on boot\nENABLED=yes\n");
    CHECK_HAS(oven.refusal(), "exit 1\n/etc/ufw/ufw.conf:2: error: ufw is enabled");
    CHECK(oven.refusal("drop: {units: {mask: ufw}}") == "no error");
    oven.bake("firewall: {mode: audit}");
    CHECK(oven.guest.link_target("/etc/systemd/system/firewalld.service"_guest) == "/dev/null");
    CHECK_FALSE(oven.guest.lstat("/etc/systemd/system/dbus-org.fedoraproject.FirewallD1.service"_guest));
    CHECK_FALSE(oven.guest.lstat("/etc/systemd/system/multi-user.target.wants/firewalld.service"_guest));
    CHECK(oven.refusal() == "no error");
}

TEST_CASE("enforcing needs a CNI or traffic of the user's own") {
    Desk desk;
    CHECK(reckless_enforcement(desk.profile("firewall: {mode: enforce}", {"control-plane"})));
    CHECK_FALSE(reckless_enforcement(desk.profile("firewall: {mode: enforce}", {"cilium"})));
    CHECK_FALSE(reckless_enforcement(desk.profile("firewall: {mode: enforce, allow: {protocol: udp, ports: 8472}}")));
}

TEST_CASE("units are enabled as their [Install] says, and stay so through presets") {
    Oven oven;
    oven.unit("a.service", "WantedBy=multi-user.target\nAlias=b.service\nAlso=a.socket");
    oven.unit("a.socket", "WantedBy=sockets.target");
    oven.unit("getty@.service", "WantedBy=getty.target");
    oven.unit("static.service", "");
    CHECK_HAS(oven.refusal("units: {enable: static}"), "cannot be enabled");
    CHECK_HAS(oven.refusal("units: {enable: nothing}"), "has no unit nothing.service");
    CHECK(oven.refusal("{units: {enable: nothing}, packages: may-bring-it}") == "no error");
    oven.bake("units: {enable: [a, getty@tty2]}");
    for (const auto* link : {"multi-user.target.wants/a.service", "b.service", "sockets.target.wants/a.socket",
                             "getty.target.wants/getty@tty2.service"}) {
        CHECK(oven.guest.is(FileType::file, "/etc/systemd/system"_guest / link));
    }
    CHECK_HAS(oven.guest.text("/etc/systemd/system-preset/00-imagebake.preset"),
              "enable a.service\nenable a.socket\nenable getty@.service tty2\n");
}

TEST_CASE("another profile takes back only what was ours") {
    Oven oven;
    oven.guest.link("/etc/systemd/system/owners.service", "/dev/null");
    oven.guest.file("/etc/motd", "vendor");
    oven.bake(
        "{units: {mask: [owners, ours]}, files: [{path: /opt/a/b, content: x}, {path: /opt/kept/c, content: x}, {path: "
        "/etc/motd, content: x}]}");
    oven.guest.file("/opt/kept/somebodys");
    CHECK_HAS(oven.warnings(""), "/etc/motd is removed");
    oven.bake();
    for (const auto* gone : {"/opt/a", "/opt/kept/c", "/etc/systemd/system/ours.service"})
        CHECK_FALSE(oven.guest.lstat(GuestPath(gone)));
    for (const auto* kept : {"/opt/kept/somebodys", "/etc/systemd/system/owners.service"})
        CHECK(oven.guest.lstat(GuestPath(kept)));
}

TEST_CASE("the manifest's profile keeps the user's files, and mends what it can") {
    Oven oven;
    oven.bake("{components: flannel, files: {path: /etc/token, content: secret, mode: 600, owner: chrony}}");
    CHECK(oven.guest.entries.at("/etc/token"_guest).uid == 99);
    CHECK(oven.guest.entries.at("/etc/imagebake/manifest.json"_guest).mode == 0600);
    CHECK(oven.plan(std::nullopt).steps.empty());
    oven.guest.remove({"/etc/systemd/system/ufw.service"_guest, "/etc/systemd/network/90-imagebake-cni.link"_guest});
    CHECK(oven.plan(std::nullopt).steps.size() == 2);
    oven.guest.file("/etc/token", "other");
    CHECK_HAS(oven.refusal(std::nullopt), "pass the original profile");
}

TEST_CASE("files that cannot be written as asked") {
    Oven oven;
    const FileInfo file{FileType::file, 0644};
    const std::string unpack = "files: {path: /opt/x, archive: a.tar}";
    for (const auto* name : {"../../etc/passwd", "/etc/passwd", "a/../../b"}) {
        oven.archive({{name, file}});
        CHECK_HAS(oven.refusal(unpack), "would land outside /opt/x");
    }
    oven.archive({{"out", {FileType::link, 0777}, "/etc"}, {"out/passwd", file}});
    CHECK_HAS(oven.refusal(unpack), "which the profile makes no directory");
    oven.guest.link("/opt/x/out", "/etc");
    oven.archive({{"out/passwd", file}});
    CHECK_HAS(oven.refusal(unpack), "leads through a link to /etc/passwd, outside /opt/x");
    oven.write("a.tar", "not an archive");
    CHECK_HAS(oven.refusal(unpack), "exit 2\nerror: cannot unpack");
    for (const auto& [entry, words] :
         std::vector<Halves>{{"path: /etc, content: x", "/etc"},
                             {"path: /etc/passwd/x, content: x", "is a file in the image"},
                             {"path: /etc/imagebake/host.nft, content: x", "imagebake's own"},
                             {"path: /run/x, content: x", "hidden at boot"},
                             {"path: /x, content: x, owner: nobody", "no user 'nobody'"},
                             {"path: /etc/imagebake, absent: true", "imagebake's own"}}) {
        CHECK_HAS(oven.refusal("files: {" + entry + "}"), words);
    }
}

TEST_CASE("only what was written is labelled, and a wrong label of ours is mended") {
    Oven oven;
    oven.guest.file("/etc/selinux/config", "SELINUX=enforcing\nSELINUXTYPE=targeted\n");
    oven.guest.file("/etc/selinux/targeted/contexts/files/file_contexts",
                    "/.* u:r:default_t:s0\n/usr/bin/.* -- u:r:bin_t:s0\n/opt(/.*)? <<none>>\n");
    oven.guest.file("/etc/selinux/targeted/contexts/files/file_contexts.subs_dist", "/usr/sbin /usr/bin\n");
    oven.bake("files: {path: /opt/x, content: x}");
    auto& labels = oven.guest.label_of;
    CHECK(labels["/usr/sbin/imagebake-verify"_guest] == "u:r:bin_t:s0");
    CHECK(labels["/etc/systemd/system/ufw.service"_guest] == "u:r:default_t:s0");
    CHECK((labels["/usr/sbin/nft"_guest].empty() && labels["/opt/x"_guest].empty()));
    labels["/etc/imagebake/host.nft"_guest] = "wrong";
    oven.bake(std::nullopt);
    CHECK(labels["/etc/imagebake/host.nft"_guest] == "u:r:default_t:s0");
}

TEST_CASE("compiled SELinux rules under the name of text never reach libselinux") {
    Oven oven;
    oven.guest.file("/etc/selinux/config", "SELINUX=enforcing\n");
    oven.guest.file("/etc/selinux/targeted/contexts/files/file_contexts", "/.* a:b:c\n");
    oven.guest.file("/etc/selinux/targeted/contexts/files/file_contexts.local", "\x8a\xff\x7c\xf9");
    CHECK_HAS(oven.refusal(), "file_contexts.local in the image is compiled");
}

TEST_CASE("a component added to a baked image is read again, and its hook is recorded once") {
    Oven oven;
    const auto add = [&](const std::string& text) {
        const auto manifest = Manifest::parse(oven.guest.text("/etc/imagebake/manifest.json"));
        oven.system.manifest = manifest;
        oven.recipe.profile = oven.library.resolve_baked({"", {oven.write("mine.yaml", text)}}, "x", manifest.profile);
        oven.recipe.materials.hooks = gather_materials(oven.recipe.profile, oven.scratch).hooks;
        carry_over(manifest, oven.recipe.materials);
        Baker baker(oven.guest, oven.scratch, oven.recipe, oven.system);
        for (const auto& step : baker.plan().steps) oven.guest.add(step.after.value());
        return Manifest::parse(oven.guest.text("/etc/imagebake/manifest.json")).hooks.size();
    };
    oven.bake();
    CHECK(add("{sysctls: {vm.swappiness: 1}, hooks: {run: a}}") == 1);
    CHECK(add("{sysctls: {vm.swappiness: 2}, hooks: {run: a}}") == 1);
    CHECK_HAS(oven.guest.text("/etc/sysctl.d/90-imagebake.conf"), "vm.swappiness = 2");
}

TEST_CASE("room is counted for each filesystem") {
    const std::vector<Filesystem> mounted{{GuestPath(), "xfs", gib, 9}, {"/var"_guest, "xfs", 8 * kib, 9}};
    const auto fits = [&](const char* path) {
        return error_of([&] {
            require_space(
                space_needed(mounted, {{{}, Entry::file(GuestPath(path), std::string(9000, 'x')), ""}}, {}, 0));
        });
    };
    CHECK(fits("/variable") == "no error");
    CHECK_HAS(fits("/var/x"), "/var in the image has 8 KiB free, and the bake needs 12 KiB");
}

TEST_CASE("rpm never upgrades away the modules of another kernel") {
    Transaction packages(2);
    packages[1].coexists = true;
    CHECK_HAS(package_manager(PackageFormat::rpm).install_script(packages) + "\n", "--install 0.rpm 1.rpm\n");
    packages[0].replaces = Package{};
    CHECK_HAS(package_manager(PackageFormat::rpm).install_script(packages) + "\n",
              "--upgrade 0.rpm\nrpm --verbose --nosignature --install 1.rpm\n");
}

TEST_CASE("property: applying a plan leaves an empty plan, and going back leaves nothing behind") {
    for (unsigned seed = 0; seed < 8; ++seed) {
        Dice dice(seed);
        Oven oven;
        oven.unit("a.service", "WantedBy=multi-user.target\nAlias=b.service");
        oven.bake();
        const auto plain = oven.guest.entries;
        for (int round = 0; round < 3; ++round) {
            const auto file = [&](const std::string& top) {
                return fmt::format(
                    "{{path: {}/{}, {}}}", top, dice.one_of({"a", "b", "a/b", "a/b/c"}),
                    dice.one_of({"content: x", "content: y, mode: 600", "link: nowhere", "directory: true"}));
            };
            const auto text = fmt::format(
                "{{components: [{}], files: [{}, {}], units: {{{}: a}}, firewall: {{mode: {}, allow: {}}}, verifier: "
                "{{gate: {}}}}}",
                dice.one_of({"", "flannel", "ipsec"}), file("/srv"), file("/lib/x"), dice.one_of({"mask", "enable"}),
                dice.one_of({"audit", "none"}), dice.flow(), dice.one_of({"kubelet", "[]"}));
            INFO("seed " << seed << ", round " << round << ": " << text);
            oven.bake(text);
            CHECK(oven.plan(text).steps.empty());
            CHECK(oven.plan(std::nullopt).steps.empty());
        }
        oven.bake();
        CHECK(texts(oven.guest.entries, [](const auto& entry) { return entry.first.str(); }) ==
              texts(plain, [](const auto& entry) { return entry.first.str(); }));
        CHECK((oven.guest.entries == plain));
    }
}

}  // namespace imagebake
