#include "plan/generalize.h"

#include "core/settings.h"

namespace imagebake {
namespace {

/// Paths that go for one reason.
struct Leftovers {
    const char* reason;
    Strings globs;
};

const Leftovers machine_keys{"it is a key or a secret of one machine",
                             {"/etc/ssh/ssh_host_*", "/root/.ssh/authorized_keys*", "/home/*/.ssh/authorized_keys*",
                              "/root/.ssh/known_hosts*", "/home/*/.ssh/known_hosts*", "/var/lib/systemd/random-seed",
                              "/var/lib/systemd/credential.secret", "/var/lib/NetworkManager/secret_key"}};
const Leftovers subscriptions{"it is one machine's subscription",
                              {"/etc/pki/consumer/*", "/etc/pki/entitlement/*", "/var/lib/rhsm/cache/*",
                               "/var/lib/rhsm/facts/*", "/var/lib/rhsm/packages/*", "/etc/insights-client/machine-id",
                               "/var/lib/ubuntu-advantage/private/machine-token.json"}};
const Leftovers machine_leases{
    "it is one machine's lease or interface",
    {"/var/lib/NetworkManager/*.lease", "/var/lib/NetworkManager/timestamps", "/var/lib/dhcp/*.leases",
     "/var/lib/dhclient/*.lease*", "/var/lib/dhcpcd/*", "/etc/udev/rules.d/70-persistent-net.rules"}};
const Leftovers cloud_state{"it is cloud-init's record of one instance",
                            {"/var/lib/cloud/instance", "/var/lib/cloud/instances/*", "/var/lib/cloud/data/*",
                             "/var/lib/cloud/sem/*", "/var/lib/cloud/seed/*"}};
const Leftovers machine_history{
    "it is the history of one machine",
    {"/root/.*_history", "/home/*/.*_history", "/root/anaconda-ks.cfg", "/root/original-ks.cfg", "/var/log/journal/*",
     "/var/log/installer", "/var/log/anaconda", "/tmp/*", "/var/tmp/*"}};
const Leftovers package_caches{"it is a cache of packages or of their lists",
                               {"/var/cache/apt/archives/*.deb", "/var/cache/apt/*.bin", "/var/lib/apt/lists/*_*",
                                "/var/cache/dnf/*", "/var/cache/libdnf5/*"}};
/// Only where cloud-init writes the network's settings anew. An installer's own files would keep it from that.
const Leftovers machine_networks{
    "it describes the network of one machine",
    {"/etc/netplan/50-cloud-init.yaml", "/etc/netplan/00-installer-config*.yaml", "/etc/netplan/01-netcfg.yaml",
     "/etc/network/interfaces.d/50-cloud-init*", "/etc/NetworkManager/system-connections/cloud-init-*",
     "/etc/cloud/cloud.cfg.d/9?-installer*.cfg", "/etc/cloud/cloud.cfg.d/subiquity-disable-cloudinit-networking.cfg"}};
const Leftovers swap_files{"it is swap, which holds the memory of one machine", {"/swapfile", "/swap.img"}};

/// Lines that go from files that stay. They are compared in lower case, without spaces.
struct LeftoverLines {
    const char* reason;
    Strings files;
    Strings lines;
};

const std::vector<LeftoverLines> leftover_lines{
    {.reason = "it names the interface of one machine",
     .files = {"/etc/NetworkManager/system-connections/*", "/etc/sysconfig/network-scripts/ifcfg-*"},
     .lines = {"uuid=*", "hwaddr=*", "mac-address=*"}},
    {.reason = "it names the proxy of the build",
     .files = {"/etc/apt/apt.conf", "/etc/apt/apt.conf.d/*", "/etc/dnf/dnf.conf", "/etc/environment"},
     .lines = {"acquire::*::proxy\"*;", "proxy=*", "proxy_username=*", "proxy_password=*", "*http_proxy=*",
               "*https_proxy=*", "*no_proxy=*"}},
    {.reason = swap_files.reason, .files = {"/etc/fstab"}, .lines = {"/swapfile*swap*", "/swap.img*swap*"}},
};

const Strings machine_ids{"/etc/machine-id", "/var/lib/dbus/machine-id"};
const Strings rotated_logs{"*.gz", "*.xz", "*.zst", "*.old", "*.[0-9]", "*-20[0-9][0-9][0-9][0-9][0-9][0-9]", "*.db"};
constexpr const char* plain_hosts =
    "127.0.0.1 localhost localhost.localdomain\n::1 localhost ip6-localhost ip6-loopback\n";

bool fits_any(const Strings& globs, const std::string& text) {
    return std::any_of(globs.begin(), globs.end(), [&](const auto& glob) { return glob_matches(glob, text); });
}

/// Once an installer's own files are gone.
bool cloud_init_writes_network(const GuestReader& image) {
    if (!image.stat("/usr/bin/cloud-init"_guest) || image.stat("/etc/cloud/cloud-init.disabled"_guest)) return false;
    auto files = image.list("/etc/cloud/cloud.cfg.d"_guest, ".cfg");
    files.push_back("/etc/cloud/cloud.cfg"_guest);
    for (const auto& file : files) {
        if (fits_any(machine_networks.globs, file.str())) continue;
        for (const auto& line : config_lines(image, file)) {
            if (has(join(words(line.text, " \t\"'"), ""), "config:disabled")) return false;
        }
    }
    return true;
}

class Cleaner {
public:
    Cleaner(const GuestReader& image, const std::set<GuestPath>& wanted) : image_(image), wanted_(wanted) {}

    void remove(const Leftovers& leftovers) {
        for (const auto& glob : leftovers.globs) {
            for (const auto& path : image_.glob(glob)) remove(path, leftovers.reason);
        }
    }

    void strip(const LeftoverLines& leftovers) {
        const auto goes = [&](const std::string& line) {
            return !trim(line).starts_with('#') && fits_any(leftovers.lines, lower(join(words(line), "")));
        };
        for (const auto& glob : leftovers.files) {
            for (const auto& file : image_.glob(glob)) {
                auto all = split(config_text(image_, file), '\n');
                if (std::erase_if(all, goes) > 0) replace(file, join(all, "\n"), leftovers.reason);
            }
        }
    }

    void clear_names() {
        const auto* const reason = "it names one machine";
        // Empty, not missing: systemd then makes an ID without taking the boot for a first one.
        for (const auto& file : machine_ids) {
            const auto id = trim(image_.head(GuestPath(file), 64));
            if (!id.empty() && id != "uninitialized") replace(GuestPath(file), "", reason);
        }
        if (!image_.head("/etc/hostname"_guest, 1).empty()) replace("/etc/hostname"_guest, "", reason);
        const auto is_own_name = [](const std::string& name) { return !fits_any({"localhost*", "ip6-*"}, name); };
        for (const auto& line : config_lines(image_, "/etc/hosts"_guest)) {
            const auto fields = words(line.text.substr(0, line.text.find('#')));
            if (std::any_of(fields.begin() + 1, fields.end(), is_own_name))
                replace("/etc/hosts"_guest, plain_hosts, reason);
        }
    }

    void clear_logs(const GuestPath& directory) {
        for (const auto& path : is_taken(directory) ? std::vector<GuestPath>() : image_.list(directory)) {
            const auto info = image_.lstat(path).value_or(FileInfo{});
            if (info.type == FileType::directory) clear_logs(path);
            if (info.type != FileType::file) continue;
            if (fits_any(rotated_logs, path.name())) remove(path, machine_history.reason);
            if (info.size > 0 && !path.name().starts_with("README")) replace(path, "", machine_history.reason);
        }
    }

    std::vector<Edit> edits;

private:
    [[nodiscard]] bool is_taken(const GuestPath& path) const { return taken_.contains(image_.resolve_parent(path)); }

    /// What is there, without its content. Nothing if it is to be left alone.
    std::optional<Entry> take(const GuestPath& path) {
        const auto place = image_.resolve_parent(path);
        const auto info = image_.lstat(place);
        if (!info || wanted_.contains(place) || !taken_.insert(place).second) return std::nullopt;
        return Entry{.path = place,
                     .type = info->type,
                     .mode = info->mode,
                     .uid = info->uid,
                     .gid = info->gid,
                     .content = Content::described(info->size, ""),
                     .target = image_.link_target(place).value_or("")};
    }

    void remove(const GuestPath& path, const char* reason) {
        const auto place = image_.resolve_parent(path);
        const auto beneath = wanted_.lower_bound(GuestPath(place.str() + "/\x01"));
        if (beneath != wanted_.end() && beneath->is_within(place)) {
            for (const auto& child : image_.list(place)) remove(child, reason);
        } else if (const auto before = take(path)) {
            edits.push_back({.before = before, .after = std::nullopt, .reason = reason});
        }
    }

    void replace(const GuestPath& file, const std::string& text, const char* reason) {
        const auto before = take(image_.resolve(file));
        if (!before || before->type != FileType::file) return;
        auto after = *before;
        after.content = Content(text);
        edits.push_back({.before = before, .after = after, .reason = reason});
    }

    const GuestReader& image_;
    const std::set<GuestPath>& wanted_;
    std::set<GuestPath> taken_;
};

}  // namespace

std::vector<Edit> plan_generalizing(const GuestReader& image, const std::set<GuestPath>& wanted) {
    Cleaner cleaner(image, wanted);
    for (const auto* leftovers :
         {&machine_keys, &subscriptions, &machine_leases, &cloud_state, &machine_history, &package_caches, &swap_files})
        cleaner.remove(*leftovers);
    if (cloud_init_writes_network(image)) cleaner.remove(machine_networks);
    for (const auto& leftovers : leftover_lines) cleaner.strip(leftovers);
    cleaner.clear_names();
    cleaner.clear_logs("/var/log"_guest);
    return cleaner.edits;
}

std::vector<Problem> generalizing_warnings(const GuestReader& image) {
    const auto exists = [&](const std::string& path) { return image.stat(GuestPath(path)).has_value(); };
    const Strings agents{"/usr/bin/cloud-init", "/usr/bin/google_guest_agent"};
    if (!exists("/usr/sbin/sshd") || std::any_of(agents.begin(), agents.end(), exists)) return {};
    return {{.message = "generalize removes SSH's host keys and authorized keys, and the image has neither cloud-init "
                        "nor Google's guest agent to bring new ones",
             .hint = "add one of them under 'packages:', or put the authorized keys under 'files:'"}};
}

bool is_identity(const GuestPath& path) {
    return contains(machine_ids, path.str()) || fits_any(machine_keys.globs, path.str()) ||
           fits_any(subscriptions.globs, path.str());
}

}  // namespace imagebake
