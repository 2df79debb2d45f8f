#pragma once

#include "core/reader.h"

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
    /// Whether writing one changes the other. IPv4 forwarding has two names.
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
    std::string where;
};

struct SysctlFiles {
    std::vector<SysctlLine> at_boot;  // in the order in which systemd-sysctl applies them
    std::vector<SysctlLine> by_hand;  // /etc/sysctl.conf where only `sysctl --system` reads it

    /// The line that has the last word at boot. A glob never beats a key that is spelled out.
    [[nodiscard]] const SysctlLine* winner(const SysctlKey& key) const;
};
[[nodiscard]] SysctlFiles read_sysctls(const GuestReader& guest);

}  // namespace imagebake
