#include "support/testing.h"
#include "survey/firewalls.h"
#include "system/kernels.h"
#include "system/modules.h"
#include "system/sysctls.h"

namespace imagebake {
namespace {

std::string kernels_of(const MemoryGuest& guest) {
    return join(texts(find_kernels(guest),
                      [](const Kernel& kernel) { return kernel.release.str() + (kernel.is_default ? "*" : ""); }));
}

}  // namespace

TEST_CASE("a kernel's variant names its package") {
    const std::string pattern = "kernel{variant}-modules-extra-{version}";
    CHECK(KernelRelease("6.12.0-55.el10.aarch64+64k").fill_in(pattern) ==
          "kernel-64k-modules-extra-6.12.0-55.el10.aarch64");
    CHECK(KernelRelease("6.12.0-55.el10.aarch64+rt_64k").variant() == "-rt-64k");
    CHECK(KernelRelease("6.12.0-55.el10.x86_64").fill_in(pattern) == "kernel-modules-extra-6.12.0-55.el10.x86_64");
    CHECK(KernelRelease("6.12.9+deb13-amd64").variant().empty());
}

TEST_CASE("BLS entries and grubenv say which kernel boots") {
    MemoryGuest guest;
    for (const std::string release : {"6.12.0-55.el10", "6.12.0-124.el10", "0-rescue-abc"}) {
        guest.file("/boot/vmlinuz-" + release);
        guest.file("/boot/loader/entries/ff-" + release + ".conf",
                   fmt::format("title Linux {0}\nlinux /vmlinuz-{0}\n", release));
    }
    guest.file("/boot/loader/entries/stale.conf", "linux /vmlinuz-7\n");  // GRUB lists it, and counts it
    guest.file("/lib/modules/6.1/left-over");
    const auto with = [&](const std::string& environment) {
        guest.file("/boot/grub2/grubenv", "# GRUB Environment Block\n" + environment + "\n####");
        return kernels_of(guest);
    };
    for (const auto* older : {"saved_entry=ff-6.12.0-55.el10", "saved_entry=2", "saved_entry=Linux 6.12.0-55.el10",
                              "saved_entry=0\nnext_entry=2"}) {
        CHECK(with(older) == "6.12.0-124.el10, 6.12.0-55.el10*");
    }
    CHECK(with("saved_entry=gone") == "6.12.0-124.el10*, 6.12.0-55.el10");
}

TEST_CASE("only the branches of grub.cfg that run choose the kernel") {
    MemoryGuest guest;
    for (const std::string release : {"6.1", "6.2"}) {
        guest.file("/boot/vmlinuz-" + release);
        guest.file(fmt::format("/boot/loader/entries/{}.conf", release),
                   fmt::format("linux /vmlinuz-{0}\ninitrd /initramfs-{0}.img $extra\noptions ro $options\n", release));
    }
    guest.file("/boot/grub2/grub.cfg", R"(
        if [ "${next_entry}" ] ; then
            set default="${next_entry}"
        else
            set default="${saved_entry}"  # what the tools choose
        fi
        function recover {
            set default=1
        }
        if [ -z "$options" ]; then set options="quiet module_blacklist=sctp"; fi
        if [ -n "${boot_counter}" -a "${boot_success}" = "0" ]; then
            if [ "${boot_counter}" = "0" -o "${boot_counter}" = "-1" ]; then
                set default=1
            fi
        fi
        blscfg)");
    const auto with = [&](const std::string& environment) {
        guest.file("/boot/grub2/grubenv", "saved_entry=6.2\n" + environment);
        return kernels_of(guest);
    };
    for (const auto* fine : {"", "boot_success=0", "boot_counter=2\nboot_success=0", "boot_counter=0\nboot_success=1"})
        CHECK(with(fine) == "6.2*, 6.1");
    for (const auto* older : {"boot_counter=0\nboot_success=0", "boot_counter=-1\nboot_success=0", "next_entry=6.1"})
        CHECK(with(older) == "6.2, 6.1*");
    CHECK(trim(find_kernels(guest)[0].command_line) == "ro quiet module_blacklist=sctp");
    CHECK((find_kernels(guest)[0].initramfs == std::vector{"/boot/initramfs-6.2.img"_guest}));
}

TEST_CASE("configuration far past real sizes is refused") {
    const auto refusal = [](const std::string& path, std::size_t count, const char* line) {
        MemoryGuest guest;
        guest.file("/boot/vmlinuz-6");
        guest.file(path, join(Strings(count, line), "\n"));
        return error_of([&] { return find_kernels(guest); });
    };
    CHECK_HAS(refusal("/boot/grub/grub.cfg", 200000, ""), "past the limit of 100000 lines");
    CHECK(refusal("/boot/grub/grub.cfg", 2000, "linux /vmlinuz-6") == "no error");

    MemoryGuest guest;
    for (int i = 0; i < 5001; ++i) guest.file(fmt::format("/etc/sysctl.d/{}.conf", i), "");
    CHECK_HAS(error_of([&] { return read_sysctls(guest); }), "past the limit of 5000");
}

TEST_CASE("grub.cfg's submenus, and unified images") {
    MemoryGuest guest;
    guest.file("/boot/vmlinuz-6.8.0-9-aws");
    guest.file("/boot/vmlinuz-6.8.0-10-aws");
    const auto with = [&](const std::string& chosen) {
        guest.file("/boot/grub/grub.cfg", "set default=\"${next_entry}\"\nset default=\"" + chosen + R"("
            menuentry 'Ubuntu' {
              linux /vmlinuz-6.8.0-10-aws
            }
            submenu 'Advanced' $id 'advanced' {
              menuentry 'New' {
                linux /vmlinuz-6.8.0-10-aws
              }
              menuentry 'Old' $id 'old' {
                linux /vmlinuz-6.8.0-9-aws
              }
            })");
        return kernels_of(guest);
    };
    CHECK(with("0") == "6.8.0-10-aws*, 6.8.0-9-aws");
    for (const auto* old : {"1>1", "Advanced>Old", "advanced>old"}) CHECK(with(old) == "6.8.0-10-aws, 6.8.0-9-aws*");

    MemoryGuest unified;
    unified.file("/lib/modules/6.12.0-55.x86_64/modules.dep");
    unified.file("/boot/efi/EFI/Linux/ffff-6.12.0-55.x86_64.efi");
    CHECK(kernels_of(unified) == "6.12.0-55.x86_64*");
}

TEST_CASE("a module is proven with what it needs, and with nothing blocking it") {
    MemoryGuest guest;
    Kernel kernel{KernelRelease("6"), true, "", {.name = "entry.conf", .line = 3}};
    ModuleIndex index;
    index.add_dependencies("kernel/xt-set.ko.xz: kernel/ip_set.ko.xz\nkernel/ip_set.ko.xz:\n");
    index.add_aliases("alias ipt_s[a-e]t xt_set\n");
    index.add_built_in("kernel/xfrm_user.ko\n",
                       std::string("gcm.license=GPL") + '\0' + "xfrm_user.alias=net-pf-16-proto-6");
    guest.file("/lib/modules/6/kernel/xt-set.ko.xz");
    guest.file("/lib/modules/6/kernel/ip_set.ko.xz");
    const auto prove = [&](const char* name) {
        const auto proof =
            prove_module(guest, kernel.release, index, read_module_policy(guest, kernel), ModuleName(name));
        return proof.holds() ? "holds" : trim(proof.detail + " " + proof.where.str());
    };
    const auto under = [&](const std::string& line, const char* name) {
        guest.file("/etc/modprobe.d/cis.conf", "# why\n" + line + "\n");
        return prove(name);
    };
    for (const auto* name : {"xt_set", "ip-set", "ipt_set", "xfrm_user", "net-pf-16-proto-6"})
        CHECK(prove(name) == "holds");
    CHECK(prove("xt_u32") == "is not on disk");
    CHECK(under("install ip-set \\\n /bin/true", "xt_set") ==
          "is blocked by 'install ip-set  /bin/true' /etc/modprobe.d/cis.conf:2");
    CHECK(under("blacklist xt_set", "ipt_set") == "is blocked by 'blacklist xt_set' /etc/modprobe.d/cis.conf:2");
    CHECK_HAS(under("alias ip_set off", "ip_set"), "is blocked");
    CHECK_HAS(under("install xt_u32 /bin/false", "xt_u32"), "is blocked");
    CHECK(under("blacklist ip_set", "xt_set") == "holds");
    CHECK(under("install xfrm_user /bin/false", "xfrm_user") == "holds");
    CHECK(under("install ip_set /sbin/modprobe --ignore-install ip_set && true", "ip_set") == "holds");
    guest.file("/usr/lib/modprobe.d/cis.conf", "blacklist ip_set\n");
    CHECK(under("", "ip_set") == "holds");

    kernel.command_line = "quiet module_blacklist=a,ip-set";
    CHECK(prove("xt_set") == "is blocked by 'module_blacklist=a,ip-set' entry.conf:3");
    kernel.command_line = "";
    guest.remove({"/lib/modules/6/kernel/ip_set.ko.xz"_guest});
    CHECK(prove("xt_set") == "needs /lib/modules/6/kernel/ip_set.ko.xz, which is missing or empty");
}

TEST_CASE("the sysctl that wins at boot") {
    MemoryGuest guest;
    const auto winner = [&](const char* key) { return read_sysctls(guest).winner(SysctlKey(key))->where.str(); };
    guest.file("/etc/sysctl.d/90-ours.conf",
               "net.ipv4.ip_forward = 1\nnet.ipv4.conf.all.rp_filter=0\nnet.ipv4.conf.lxc*.rp_filter=0");
    guest.file("/etc/sysctl.d/60-gce.conf", "net.ipv4.ip_forward=0");
    guest.file("/etc/sysctl.d/99-ignored.txt", "net.ipv4.ip_forward=0");
    CHECK(winner("net.ipv4.ip_forward") == "/etc/sysctl.d/90-ours.conf:1");
    guest.file("/usr/lib/sysctl.d/99-late.conf",
               "; note\n-net/ipv4/conf/all/forwarding = 0\nnet.ipv4.conf.*.rp_filter=1");
    CHECK(winner("net.ipv4.ip_forward") == "/usr/lib/sysctl.d/99-late.conf:2");
    CHECK(winner("net.ipv4.conf.all.rp_filter") == "/etc/sysctl.d/90-ours.conf:2");
    CHECK(winner("net.ipv4.conf.lxc*.rp_filter") == "/usr/lib/sysctl.d/99-late.conf:3");
    guest.link("/etc/sysctl.d/99-late.conf", "/dev/null");
    guest.file("/etc/sysctl.conf", "net.ipv4.ip_forward=0");
    CHECK(winner("net.ipv4.ip_forward") == "/etc/sysctl.d/90-ours.conf:1");
    guest.link("/etc/sysctl.d/99-sysctl.conf", "../sysctl.conf");
    CHECK(winner("net.ipv4.ip_forward") == "/etc/sysctl.conf:1");
    CHECK(SysctlKey("net/ipv4/conf/eth0.5/rp_filter") == SysctlKey("net.ipv4.conf.eth0/5.rp_filter"));
}

TEST_CASE("a stock nftables.conf is nobody's firewall, and one rule is") {
    MemoryGuest guest;
    const auto finds = [&](const std::string& body) {
        guest.file("/etc/nftables.conf",
                   "#!/usr/sbin/nft -f\nflush ruleset\ntable inet filter {\n\tchain input {\n" + body + "\n\t}\n}\n");
        return find_other_firewalls(guest).size();
    };
    CHECK(finds("type filter hook input priority filter;") == 0);
    CHECK(finds("type filter hook input priority 0; policy accept;") == 0);
    CHECK(finds("type filter hook input priority 0; policy drop;") == 1);
    CHECK(finds("include \"/etc/more.nft\"") == 1);
}

}  // namespace imagebake
