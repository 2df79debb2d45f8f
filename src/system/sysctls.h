#pragma once

#include "core/place.h"
#include "system/kernels.h"

namespace imagebake {

/// A sysctl's name, which may hold globs. Dots and slashes are two spellings of the same key.
class SysctlKey {
public:
    explicit SysctlKey(std::string_view text);

    /// With dots, as sysctl prints it.
    [[nodiscard]] std::string str() const;
    /// Its place under /proc/sys.
    [[nodiscard]] const std::string& path() const { return path_; }
    [[nodiscard]] bool is_glob() const { return path_.find_first_of("*?[") != std::string::npos; }
    [[nodiscard]] bool is_forwarding() const;
    /// The key by which its setting usually goes. IPv4 forwarding has two names.
    [[nodiscard]] SysctlKey usual_name() const;
    /// Whether writing one changes the other.
    [[nodiscard]] bool same_setting(const SysctlKey& other) const;

    auto operator<=>(const SysctlKey&) const = default;

private:
    std::string path_;
};

/// Values are compared field by field: the kernel prints tabs where files have spaces.
[[nodiscard]] bool same_sysctl_value(std::string_view left, std::string_view right);

struct SysctlLine {
    SysctlKey key;
    std::string value;
    GuestPath file;
    Place where;
    std::string service{};  // the unit that applies it, if that comes after systemd-sysctl
};
using SysctlLines = std::vector<SysctlLine>;

/// The "key = value" lines of one file.
[[nodiscard]] SysctlLines sysctl_lines(const GuestReader& guest, const GuestPath& file);
/// The kernel applies these, the arguments of the form sysctl.KEY=VALUE, before any file is read.
[[nodiscard]] SysctlLines command_line_sysctls(const Kernel& kernel);

struct SysctlFiles {
    SysctlLines at_boot{};  // in the order in which systemd-sysctl applies them
    SysctlLines later{};    // in the order in which other services then do
    SysctlLines by_hand{};  // /etc/sysctl.conf where only `sysctl --system` reads it

    /// The line that has the last word in systemd-sysctl. A glob never beats a key that is spelled out.
    [[nodiscard]] const SysctlLine* winner(const SysctlKey& key) const;
    /// The line that has it once the services have started.
    [[nodiscard]] const SysctlLine* last_word(const SysctlKey& key) const;
    /// The last line of any kind that gives the key this value.
    [[nodiscard]] const SysctlLine* setter_of(const SysctlKey& key, std::string_view value) const;
    /// The line that leaves IPv4 forwarding off for new interfaces, such as a pod's, while it is on for the others.
    [[nodiscard]] const SysctlLine* stops_new_interfaces() const;
};
[[nodiscard]] SysctlFiles read_sysctls(const GuestReader& guest);

inline constexpr std::string_view ipv4_forwarding = "net.ipv4.ip_forward";
inline constexpr std::string_view forwarding_of_new_interfaces = "net.ipv4.conf.default.forwarding";

}  // namespace imagebake
