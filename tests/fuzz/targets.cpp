// The libFuzzer targets, one for each group of parsers. FUZZ_TARGET chooses. A parser may throw `Error`, and nothing
// else.
#include "check/boot_test.h"
#include "cloud/audit.h"
#include "disk/packer.h"
#include "facts/firewalls.h"
#include "facts/manifest.h"
#include "facts/units.h"
#include "firewall/ruleset.h"
#include "guest/scan.h"
#include "guest/volumes.h"
#include "host/locations.h"
#include "packages/http.h"
#include "packages/lock.h"
#include "packages/openpgp.h"
#include "packages/repository.h"
#include "profile/document.h"
#include "profile/library.h"
#include "profile/merge.h"
#include "support/memory_guest.h"

namespace imagebake {
namespace {

template <typename... Parse>
void each(Parse... parse) {
    const auto attempt = [](auto one) {
        try {
            (void)one();
            return true;
        } catch (const Error&) {
            return false;
        }
    };
    (attempt(parse), ...);
}

const Profile& base_profile() {
    static const auto profile = ProfileLibrary(SHIPPED_PROFILES).resolve({"base", {"ipsec"}});
    return profile;
}

void fuzz_profile(const std::string& text) {
    std::vector<Problem> problems;
    const auto layer = parse_layer(parse_yaml(text, "x", problems), {"x"}, problems);
    if (!problems.empty()) return;
    auto profile = base_profile();
    (void)take_away(profile, layer.drop);
    merge(profile, layer.own);
    if (!find_conflicts(profile).empty()) return;
    (void)dump(profile_document(profile, Audience::everyone));
    (void)render_terraform(profile.firewall, Cloud::gce);
    for (const auto& line : lines(render_ruleset(profile.firewall))) {
        if (!trim(line).starts_with('#') && (has(line, "flush ") || has(line, "include "))) std::abort();
    }
}

void fuzz_documents(const std::string& text) {
    each([&] { return Manifest::parse(text).text(); }, [&] { return Lock::parse(text, "x").text(); },
         [&] { return disk_in_packer_manifest(text, "x", {}); }, [&] { return findings_on_console(text); },
         [&] { return console_tail(text); },
         [&] { return audit_cloud(base_profile().firewall, parse_cloud_rules(text, "x"), {}); });
}

void fuzz_guest(const std::string& text) {
    MemoryGuest guest;
    for (const auto* path :
         {"/etc/fstab", "/boot/grub/grub.cfg", "/boot/grub/grubenv", "/boot/loader/entries/a.conf",
          "/etc/modprobe.d/a.conf", "/etc/sysctl.d/a.conf", "/etc/nftables.conf", "/etc/ufw/ufw.conf",
          "/usr/lib/systemd/system/firewalld.service", "/etc/yum.repos.d/a.repo", "/etc/apt/sources.list",
          "/etc/apt/sources.list.d/a.sources", "/boot/vmlinuz-6"}) {
        guest.file(path, text);
    }
    const Kernel kernel{KernelRelease("6"), true, text};
    ModuleIndex index;
    index.add_dependencies(text);
    index.add_aliases(text);
    index.add_built_in("", text);
    each([&] { return read_fstab(guest); }, [&] { return find_kernels(guest); },
         [&] { return entries_naming_devices(guest); }, [&] { return find_other_firewalls(guest); },
         [&] { return prove_module(guest, kernel.release, index, read_module_policy(guest, kernel), ModuleName("a")); },
         [&] { return read_sysctls(guest); },
         [&] { return read_dnf_repositories(guest, parse_assignments(text), Arch::x86_64); },
         [&] { return read_apt_sources(guest, Arch::x86_64); });
}

void fuzz_bytes(const std::string& text) {
    each([&] { return format_by_content(text, "x"); }, [&] { return read_links(text, DiskFormat::qcow2, "x"); },
         [&] { return read_links(text, DiskFormat::vmdk, "x"); }, [&] { return split_keys(text); },
         [&] { return parse_mirror_list(text); },
         [&] { return Scan(text).changes_since(Scan(text.substr(text.size() / 2))); },
         [&] { return find_volume(parse_volumes(text), text.substr(0, 20)) != nullptr; },
         [&] { return Url::parse(text).value_or(Url{}).is_link_local(); }, [&] { return parse_size(text); },
         [&] { return Cidr::parse(text); });
    if (printable(printable(text)) != printable(text)) std::abort();
}

}  // namespace
}  // namespace imagebake

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    using namespace imagebake;
    static const auto target = std::map<std::string, void (*)(const std::string&)>{
        {"profile", fuzz_profile},
        {"documents", fuzz_documents},
        {"guest", fuzz_guest},
        {"bytes", fuzz_bytes}}.at(environment("FUZZ_TARGET"));
    target({data, data + size});
    return 0;
}
