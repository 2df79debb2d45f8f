#include <fmt/core.h>

#include <set>

#include "profile/parse.h"
#include "profile/sysctl_value.h"

namespace imagebake {
namespace {

/// The key that was meant, if this one starts with /proc/sys or a misspelt top directory.
std::string meant_key(const SysctlKey& key) {
    const auto& path = key.path();
    if (path.starts_with("proc/sys/")) return SysctlKey(path.substr(9)).str();
    const auto top = split(path, '/').front();
    const auto meant = slip_for(top, {"abi", "crypto", "debug", "dev", "fs", "kernel", "net", "sunrpc", "user", "vm"});
    return meant.empty() ? "" : meant + key.str().substr(top.size());
}

/// YAML's words for true and false become numbers, except for the one setting that takes such words.
std::string kernel_spelling(const SysctlKey& key, const std::string& value) {
    const auto truth = parse_truth(value);
    if (!truth || key.path() == "kernel/printk_devkmsg") return value;
    return *truth ? "1" : "0";
}

}  // namespace

std::vector<Sysctl> parse_sysctls(Fields& fields, const Node& node) {
    std::vector<Sysctl> sysctls;
    std::set<SysctlKey> settings;
    for (const auto& entry : fields.entries(node)) {
        const auto complain = [&](const char* what, const std::string& hint) {
            fields.complain(entry, fmt::format("'{}' {}", entry.key, what), hint);
        };
        if (entry.kind == Node::Kind::map && entry["value"].is_empty()) {
            complain("has no value", "write the whole key on one line: net.ipv4.ip_forward: 1");
            continue;
        }
        if (entry.kind == Node::Kind::map) fields.section(entry, {"value", "reason"});
        const SysctlKey key(entry.key);
        const auto value =
            kernel_spelling(key, join(words(fields.line(entry.kind == Node::Kind::map ? entry["value"] : entry)), " "));
        // An image that was baked with such a value must still be read, or it could not be checked or mended.
        const auto unreadable = fields.is_manifest() ? std::nullopt : advice_on_sysctl_value(key, value);
        if (!is_word(entry.key, "_-./*") || entry.key[0] == '-' || !has(key.path(), "/") || has(key.path(), "..")) {
            complain("is not a valid sysctl key", "keys look like net.ipv4.ip_forward");
        } else if (const auto meant = meant_key(key); !meant.empty()) {
            complain("is not a valid sysctl key", "did you mean '" + meant + "'?");
        } else if (value.empty() || value.ends_with('\\')) {
            complain("has no usable value", "");
        } else if (unreadable) {
            complain("has a value that the kernel cannot read", *unreadable);
        } else if (!settings.insert(key.usual_name()).second) {
            complain("is already set here under another spelling", "keep one of the two");
        } else {
            sysctls.push_back({key, value, fields.why(entry)});
        }
    }
    return sysctls;
}

}  // namespace imagebake
