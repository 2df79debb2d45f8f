#include "system/sysctls.h"

#include "core/settings.h"
#include "system/late_sysctls.h"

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

}  // namespace

SysctlKey::SysctlKey(std::string_view text) : path_(text) {
    const auto first = path_.find_first_of("./");
    if (first != std::string::npos && path_[first] == '.') path_ = swap_separators(path_);
    path_ = join(words(path_, "/"), "/");
}

std::string SysctlKey::str() const { return swap_separators(path_); }

bool SysctlKey::is_forwarding() const { return is_ipv4_forwarding(path_) || path_ == "net/ipv6/conf/all/forwarding"; }

SysctlKey SysctlKey::usual_name() const { return is_ipv4_forwarding(path_) ? SysctlKey("net.ipv4.ip_forward") : *this; }

bool SysctlKey::same_setting(const SysctlKey& other) const {
    return *this == other || (is_ipv4_forwarding(path_) && is_ipv4_forwarding(other.path_));
}

bool same_sysctl_value(std::string_view left, std::string_view right) { return words(left) == words(right); }

SysctlLines sysctl_lines(const GuestReader& guest, const GuestPath& file) {
    SysctlLines result;
    for (const auto& line : config_lines(guest, file)) {
        const auto halves = cut(line.text.starts_with('-') ? line.text.substr(1) : line.text, '=');
        if (halves) result.push_back({SysctlKey(halves->key), halves->value, file, line.where});
    }
    return result;
}

SysctlLines command_line_sysctls(const Kernel& kernel) {
    SysctlLines result;
    for (const auto& word : words(kernel.command_line)) {
        const auto halves = word.starts_with("sysctl.") ? cut(word.substr(7), '=') : std::nullopt;
        if (halves) result.push_back({SysctlKey(halves->key), unquote(halves->value), GuestPath(), kernel.entry});
    }
    return result;
}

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

const SysctlLine* SysctlFiles::last_word(const SysctlKey& key) const {
    const auto last =
        std::find_if(later.rbegin(), later.rend(), [&](const SysctlLine& line) { return line.key.same_setting(key); });
    return last == later.rend() ? winner(key) : &*last;
}

const SysctlLine* SysctlFiles::setter_of(const SysctlKey& key, std::string_view value) const {
    const SysctlLine* last = nullptr;
    for (const auto* lines : {&by_hand, &at_boot, &later}) {
        for (const auto& line : *lines) {
            const bool is_about_it = line.key.same_setting(key) || glob_matches(line.key.path(), key.path());
            if (is_about_it && same_sysctl_value(line.value, value)) last = &line;
        }
    }
    return last;
}

const SysctlLine* SysctlFiles::stops_new_interfaces() const {
    // The kernel copies the main switch to new interfaces only when its value changes.
    const SysctlKey main_switch(ipv4_forwarding);
    const SysctlKey for_new(forwarding_of_new_interfaces);
    bool is_on = false;
    const SysctlLine* culprit = nullptr;
    for (const auto* lines : {&at_boot, &later}) {
        for (const auto& line : *lines) {
            const bool turns_on = line.value != "0";
            if (line.key == for_new) culprit = turns_on ? nullptr : &line;
            if (line.key.same_setting(main_switch) && std::exchange(is_on, turns_on) != turns_on) culprit = nullptr;
        }
    }
    return is_on ? culprit : nullptr;
}

SysctlFiles read_sysctls(const GuestReader& guest) {
    const auto legacy = "/etc/sysctl.conf"_guest;
    SysctlFiles files{.later = sysctls_of_services(guest), .by_hand = sysctl_lines(guest, legacy)};
    for (const auto& file : guest.list_drop_ins("sysctl.d")) append(files.at_boot, sysctl_lines(guest, file));
    for (auto* lines : {&files.at_boot, &files.later}) {
        for (auto& line : *lines) {
            if (guest.resolve(line.file) != legacy) continue;
            // People look for the line in the file that they edit, not in the link to it.
            line.where.name = legacy.str();
            line.file = legacy;
            files.by_hand.clear();
        }
    }
    return files;
}

}  // namespace imagebake
