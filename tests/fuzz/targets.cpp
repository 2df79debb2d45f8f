#include "fuzz/targets.h"

#include "core/layout.h"
#include "disk/packer.h"
#include "firewall/audit.h"
#include "firewall/ruleset.h"
#include "firewall/terraform.h"
#include "guest/scan.h"
#include "guest/volumes.h"
#include "host/http.h"
#include "kubernetes/on_node/runtime.h"
#include "manifest/manifest.h"
#include "manifest/own_manifest.h"
#include "oci/oci.h"
#include "packages/deb/apt_release.h"
#include "packages/deb/apt_sources.h"
#include "packages/lock.h"
#include "packages/mirror_list.h"
#include "packages/rpm/dnf_repositories.h"
#include "profile/document.h"
#include "profile/library.h"
#include "profile/merge.h"
#include "report/junit.h"
#include "support/checkout.h"
#include "support/memory_guest.h"
#include "survey/firewalls.h"
#include "survey/read_manifest.h"
#include "system/mounts.h"
#include "system/nft.h"
#include "system/old_nft.h"
#include "system/units.h"
#include "trial/boot_test.h"
#include "verifier/audit.h"

namespace imagebake {
namespace {

/// Runs each, and lets it refuse.
template <typename Refusal = Error, typename... Parse>
void each(Parse... parse) {
    const auto attempt = [](auto one) {
        try {
            (void)one();
            return true;
        } catch (const Refusal&) {
            return false;
        }
    };
    (attempt(parse), ...);
}

void promise(bool kept, const char* what) {
    if (!kept) throw std::logic_error(what);
}

MemoryGuest guest_with(const std::string& text, const Strings& paths) {
    MemoryGuest guest;
    const Content content(text);
    for (const auto& path : paths) guest.add({GuestPath(path), FileType::file, 0644, 0, 0, content});
    return guest;
}

const ProfileLibrary& shipped() {
    static const ProfileLibrary library(in_checkout("profiles"));
    return library;
}

const Profile& base_profile() {
    static const auto profile = shipped().resolve({"base", {"ipsec"}});
    return profile;
}

void render_all(const Profile& profile) {
    promise(parse_json(dump(profile_document(profile, Audience::everyone))).is_object(), "a profile prints as JSON");
    (void)render_terraform(profile.firewall, Cloud::gce);
    for (const auto& line : lines(render_ruleset(profile.firewall))) {
        const auto first = split(trim(line), ' ').front();
        promise(first != "flush" && first != "include", "a profile cannot put a command in the ruleset");
    }
}

void fuzz_profile(const std::string& text) {
    std::vector<Problem> problems;
    const auto layer =
        parse_layer(parse_yaml(text, "x", problems), {.origin = {.name = "x"}, .is_manifest = true}, problems);
    if (!problems.empty()) return;
    auto profile = base_profile();
    (void)take_away(profile, layer.drop);
    merge(profile, layer.own);
    if (find_conflicts(profile).empty()) render_all(profile);
}

void fuzz_manifest(const std::string& text) {
    const auto reread = [&] {
        const auto manifest = read_manifest(guest_with(text, {std::string(layout::manifest)}), shipped()).value();
        promise(Manifest::parse(manifest.text()).text() == manifest.text(), "a manifest is read as it was written");
        const auto profile = shipped().resolve_baked({}, manifest.name, manifest.profile);
        for (const auto& file : profile.files)
            promise(!file.is<FileSpec::Copy>() && !file.is<FileSpec::Archive>() && !file.is<FileSpec::Download>(),
                    "a manifest names no file of the host");
        for (const auto& repository : profile.repositories)
            promise(!repository.why.speaks_for_host() && repository.keys.empty(), "a manifest is not the user's word");
        render_all(profile);
    };
    each(reread, [&] { return OwnManifest::read(guest_with(text, {std::string(layout::manifest)})); });
}

void fuzz_documents(const std::string& text) {
    const auto lock = [&] {
        const auto written = Lock::parse(text, "x").text();
        promise(Lock::parse(written, "x").text().size() == written.size(), "a lock is read as it was written");
    };
    const auto console = [&] {
        const auto xml = junit_xml({{"x", boot_findings({.findings = findings_on_console(text), .console = text})}});
        promise(printable(xml) == xml && !has(xml, "<!"), "a console cannot break JUnit");
    };
    const auto same_text = [&](auto&&...) { return text; };
    const auto image = [&] {
        return find_parts("", Arch::x86_64, {.manifest = same_text, .configuration = same_text});
    };
    (void)parse_runtime_state(text);
    (void)parse_pinned_images(text);
    each(lock, console, image, [&] { return disk_in_packer_manifest(text, "x", {}); });
    const auto listing = parse_json(text);
    if (!listing.is_array()) return;
    each<Json::exception>([&] { return verifier::Audit::of(listing).text(); },
                          [&] { return table_fingerprint(listing); });
}

void fuzz_cloud(const std::string& text) {
    each([&] { return audit_cloud(base_profile().firewall, parse_cloud_rules(text, "x"), {}); });
}

void fuzz_boot(const std::string& text) {
    const auto guest = guest_with(text, {"/etc/fstab", "/boot/grub/grub.cfg", "/boot/grub/grubenv",
                                         "/boot/loader/entries/a.conf", "/boot/vmlinuz-6"});
    const auto mounts = [&] {
        const auto volumes = parse_volumes(text);
        for (const auto& line : read_mounts(guest)) (void)find_volume(volumes, line.source);
    };
    each(
        mounts, [&] { return find_kernels(guest); }, [&] { return entries_naming_devices(guest); });
}

void fuzz_settings(const std::string& text) {
    const auto guest =
        guest_with(text, {"/etc/modprobe.d/a.conf", "/etc/sysctl.d/a.conf", "/etc/nftables.conf", "/etc/ufw/ufw.conf",
                          "/etc/firewalld/firewalld.conf", "/etc/systemd/system/a@.service", "/lib/modules/6/a.ko"});
    const auto modules = [&] {
        const Kernel kernel{KernelRelease("6"), true, text};
        ModuleIndex index;
        index.add_dependencies(text);
        index.add_aliases(text);
        index.add_built_in("", text);
        return prove_module(guest, kernel.release, index, read_module_policy(guest, kernel), ModuleName("a"));
    };
    each(
        modules, [&] { return find_other_firewalls(guest); },
        [&] { return read_unit(guest, UnitName::parse("a@.service").value()); },
        [&] { return read_sysctls(guest).winner(SysctlKey("net.a.b")) != nullptr; });
}

/// Each line is a link and its target.
void fuzz_paths(const std::string& text) {
    MemoryGuest guest;
    for (const auto& line : lines(text)) {
        const auto link = cut(line, ' ');
        if (link && !GuestPath(link->key).is_root() && link->key.size() < 64) guest.link(link->key, link->value);
    }
    each([&] {
        const auto real = guest.resolve("/a"_guest);
        promise(!contains(real.components(), "..") && real == GuestPath(real.str()), "a path stays in the guest");
    });
    const Scan scan(text);
    promise(scan.changes_since(scan).empty(), "a scan does not differ from itself");
    (void)scan.changes_since(Scan(text.substr(text.size() / 2)));
}

void fuzz_repositories(const std::string& text) {
    const auto guest = guest_with(text, {"/etc/yum.repos.d/a.repo", "/etc/dnf/vars/v", "/etc/apt/sources.list",
                                         "/etc/apt/sources.list.d/a.sources", "/key"});
    each([&] { return read_dnf_repositories(guest, parse_assignments(text), "x86_64"); },
         [&] { return read_apt_sources(guest, "amd64"); }, [&] { return AptRelease(text).lists({"main"}, "amd64"); },
         [&] {
             auto list = parse_mirror_list(text);
             for (const auto& url : list.urls) promise(url.starts_with("http"), "a mirror is a server");
             return list;
         });
}

void fuzz_bytes(const std::string& text) {
    each([&] { return format_by_content(text, "x"); }, [&] { return read_links(text, DiskFormat::qcow2, "x"); },
         [&] { return read_links(text, DiskFormat::vmdk, "x"); }, [&] { return parse_size(text); },
         [&] { return Url::parse(text).value_or(Url{}).is_link_local(); }, [&] { return parse_duration(text); },
         [&] { return crashes_old_nft(text); });
    if (const auto image = ImageReference::parse(text))
        promise(ImageReference::parse(image->str()) == image, "an image's name is read as printed");
    if (const auto range = Cidr::parse(text)) promise(Cidr::parse(range->str()) == range, "a range is read as printed");
    if (const auto ports = PortRange::parse(text))
        promise(PortRange::parse(ports->str()) == ports, "ports are read as printed");
    promise(printable(printable(text)) == printable(text), "printable text is printable");
}

}  // namespace

const std::map<std::string, FuzzTarget>& fuzz_targets() {
    static const std::map<std::string, FuzzTarget> targets{
        {"profile", fuzz_profile},     {"manifest", fuzz_manifest},
        {"documents", fuzz_documents}, {"cloud", fuzz_cloud},
        {"boot", fuzz_boot},           {"settings", fuzz_settings},
        {"paths", fuzz_paths},         {"repositories", fuzz_repositories},
        {"bytes", fuzz_bytes}};
    return targets;
}

}  // namespace imagebake
