#include "system/late_sysctls.h"

#include <set>

#include "core/settings.h"
#include "system/units.h"

namespace imagebake {
namespace {

bool says_no(const std::string& value) { return contains(Strings{"0", "n", "no", "f", "false", "off"}, lower(value)); }

SysctlLines tmpfiles_sysctls(const GuestReader& guest) {
    SysctlLines result;
    for (const auto& file : guest.list("/etc/tmpfiles.d"_guest, ".conf")) {
        for (const auto& line : config_lines(guest, file)) {
            const auto fields = words(line.text);  // type, path, mode, user, group, age and what to write
            if (fields.size() < 7 || !fields[0].starts_with('w') || !fields[1].starts_with("/proc/sys/")) continue;
            const auto value = join({fields.begin() + 6, fields.end()}, " ");
            result.push_back({SysctlKey(fields[1].substr(10)), value, file, line.where});
        }
    }
    return result;
}

SysctlLines ufw_sysctls(const GuestReader& guest) {
    const auto setting = [&](const GuestPath& file, const char* key) {
        return value_of(parse_assignments(config_text(guest, file)), key);
    };
    if (lower(setting("/etc/ufw/ufw.conf"_guest, "ENABLED")) != "yes") return {};
    return sysctl_lines(guest, GuestPath(setting("/etc/default/ufw"_guest, "IPT_SYSCTL")));
}

SysctlLines networkd_sysctls(const GuestReader& guest) {
    const Settings keys{{"IPv4Forwarding", std::string(ipv4_forwarding)},
                        {"IPv6Forwarding", "net.ipv6.conf.all.forwarding"}};
    std::vector files{"/etc/systemd/networkd.conf"_guest};
    append(files, guest.list_drop_ins("systemd/networkd.conf.d"));
    SysctlLines result;
    for (const auto& file : files) {
        for (const auto& line : sysctl_lines(guest, file)) {
            const auto key = value_of(keys, line.key.str());
            if (key.empty() || line.value.empty()) continue;
            result.push_back({SysctlKey(key), says_no(line.value) ? "0" : "1", file, line.where});
        }
    }
    return result;
}

/// A profile of tuned's, with those that it includes.
class TunedProfile {
public:
    explicit TunedProfile(const GuestReader& guest) : guest_(guest) {}

    void load(const std::string& name) {
        for (const auto* top : {"/etc/tuned/profiles", "/etc/tuned", "/usr/lib/tuned/profiles", "/usr/lib/tuned"}) {
            // A profile that includes its own name means the one that it hides.
            const auto file = GuestPath(top) / name / "tuned.conf";
            if (files_.size() > 100 || !guest_.is(FileType::file, file) || !files_.insert(file).second) continue;
            read(file);
            return;
        }
        if (has(name, "${")) uses_sysctl = true;  // what it stands for is known only on the node
    }

    SysctlLines settings;
    bool uses_sysctl = false;

private:
    void read(const GuestPath& file) {
        std::set<std::string> sysctl_sections;
        for (const auto& section : parse_ini(config_text(guest_, file))) {
            if (section.name == "main") {
                for (const auto& name : words(section.get("include"), ",; ")) load(name);
            }
            if (section.get("type", section.name) == "sysctl" && !says_no(section.get("enabled")))
                sysctl_sections.insert("[" + section.name + "]");
        }
        uses_sysctl = uses_sysctl || !sysctl_sections.empty();
        bool is_inside = false;
        for (const auto& line : config_lines(guest_, file)) {
            if (line.text.starts_with('[')) is_inside = sysctl_sections.contains(line.text);
            const auto halves = cut(line.text, '=');
            const bool is_computed = line.text.find_first_of("$<>") != std::string::npos;
            if (is_inside && halves && !is_computed)
                settings.push_back({SysctlKey(halves->key), unquote(halves->value), file, line.where});
        }
    }

    const GuestReader& guest_;
    std::set<GuestPath> files_;
};

/// Its sysctl plugin applies the profile, and then the administrator's files again, with /etc/sysctl.conf last.
SysctlLines tuned_sysctls(const GuestReader& guest) {
    auto names = words(config_text(guest, "/etc/tuned/active_profile"_guest));
    if (names.empty()) names.emplace_back("virtual-guest");  // what it chooses in a virtual machine
    append(names, words(config_text(guest, "/etc/tuned/post_loaded_profile"_guest)));
    TunedProfile profile(guest);
    for (const auto& name : names) profile.load(name);

    auto result = profile.settings;
    const auto options = parse_assignments(config_text(guest, "/etc/tuned/tuned-main.conf"_guest));
    if (!profile.uses_sysctl || says_no(value_of(options, "reapply_sysctl"))) return result;
    for (const auto& file : guest.list("/etc/sysctl.d"_guest, ".conf")) append(result, sysctl_lines(guest, file));
    append(result, sysctl_lines(guest, "/etc/sysctl.conf"_guest));
    return result;
}

struct Rewriter {
    const char* unit;
    SysctlLines (*read)(const GuestReader&);
};

}  // namespace

SysctlLines sysctls_of_services(const GuestReader& guest) {
    SysctlLines all;
    for (const auto& rewriter : {Rewriter{.unit = "systemd-tmpfiles-setup.service", .read = tmpfiles_sysctls},
                                 Rewriter{.unit = "ufw.service", .read = ufw_sysctls},
                                 Rewriter{.unit = "systemd-networkd.service", .read = networkd_sysctls},
                                 Rewriter{.unit = "tuned.service", .read = tuned_sysctls}}) {
        if (!starting_link(guest, rewriter.unit)) continue;
        for (auto& line : rewriter.read(guest)) {
            line.service = rewriter.unit;
            all.push_back(std::move(line));
        }
    }
    return all;
}

}  // namespace imagebake
