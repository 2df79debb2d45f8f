#include "node/sysctls.h"

#include "core/settings.h"

namespace imagebake {
namespace {

std::string swap_separators(std::string text) {
    for (char& letter : text) {
        if (letter == '.' || letter == '/') letter = letter == '.' ? '/' : '.';
    }
    return text;
}

bool is_ipv4_forwarding(const std::string& path) {
    return path == "net/ipv4/ip_forward" || path == "net/ipv4/conf/all/forwarding";
}

std::vector<SysctlLine> sysctl_lines(const GuestReader& guest, const GuestPath& file) {
    std::vector<SysctlLine> result;
    for (const auto& line : config_lines(guest, file)) {
        const auto halves = cut(line.text.starts_with('-') ? line.text.substr(1) : line.text, '=');
        if (halves) result.push_back({SysctlKey(halves->key), halves->value, file, line.where});
    }
    return result;
}

}  // namespace

SysctlKey::SysctlKey(std::string_view text) : path_(text) {
    const auto first = path_.find_first_of("./");
    if (first != std::string::npos && path_[first] == '.') path_ = swap_separators(path_);
    path_ = join(words(path_, "/"), "/");
}

std::string SysctlKey::str() const { return swap_separators(path_); }

bool SysctlKey::is_forwarding() const { return is_ipv4_forwarding(path_) || path_ == "net/ipv6/conf/all/forwarding"; }

bool SysctlKey::same_setting(const SysctlKey& other) const {
    return *this == other || (is_ipv4_forwarding(path_) && is_ipv4_forwarding(other.path_));
}

bool same_sysctl_value(std::string_view left, std::string_view right) { return words(left) == words(right); }

const SysctlLine* SysctlFiles::winner(const SysctlKey& key) const {
    const SysctlLine* spelled_out = nullptr;
    const SysctlLine* globbed = nullptr;
    for (const auto& line : at_boot) {
        if (line.key.same_setting(key)) {
            spelled_out = &line;
        } else if (line.key.is_glob() && glob_matches(line.key.path(), key.path())) {
            globbed = &line;
            if (key.is_glob()) spelled_out = nullptr;  // among globs the last one wins
        }
    }
    return spelled_out != nullptr ? spelled_out : globbed;
}

SysctlFiles read_sysctls(const GuestReader& guest) {
    const auto legacy = "/etc/sysctl.conf"_guest;
    SysctlFiles files{{}, sysctl_lines(guest, legacy)};
    for (const auto& file : guest.list_drop_ins("sysctl.d")) {
        append(files.at_boot, sysctl_lines(guest, file));
        if (guest.resolve(file) == legacy) files.by_hand.clear();
    }
    for (auto& line : files.at_boot) {
        // People look for the line in the file that they edit, not in the link to it.
        const auto real = guest.resolve(line.file);
        if (real == legacy) line.where = real.str() + line.where.substr(line.file.str().size());
    }
    return files;
}

}  // namespace imagebake
