#include <fmt/core.h>

#include <set>

#include "profile/keys.h"
#include "profile/lists.h"
#include "profile/sysctl_value.h"

namespace imagebake {
namespace {

constexpr Shape dropped_sysctls_shape{
    .plain = R"({"type": ["array", "string", "object", "null"], "items": {"type": "string"}})"};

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

void read_sysctls(Fields& fields, const Node& node, Layer& layer) {
    std::set<SysctlKey> settings;
    for (const auto& entry : fields.entries(node)) {
        const auto complain = [&](const char* what, const std::string& hint) {
            fields.complain(entry, fmt::format("'{}' {}", entry.key, what), hint);
        };
        if (entry.kind == Node::Kind::map && entry["value"].is_empty()) {
            complain("has no value", "write the whole key on one line: net.ipv4.ip_forward: 1");
            continue;
        }
        if (entry.kind == Node::Kind::map) fields.section(entry, shape::value_fields);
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
            layer.own.sysctls.push_back({key, value, fields.why(entry)});
        }
    }
}

std::string sysctl_identity(const Sysctl& entry) {
    const SysctlKey forwarding("net.ipv4.ip_forward");
    return entry.key.same_setting(forwarding) ? forwarding.str() : entry.key.str();
}

void merge_sysctls(Profile& profile, const Profile& top) {
    add_entries(profile.sysctls, top.sysctls, sysctl_identity, Winner::last);
}

Json write_sysctls(const Profile& profile, const DocumentWriter& writer) {
    auto section = Json::object();
    for (const auto& sysctl : profile.sysctls)
        section[sysctl.key.str()] = writer.explained({{"value", sysctl.value}}, sysctl.why);
    return section;
}

void read_dropped_sysctls(Fields& fields, const Node& node, Layer& layer) {
    const bool is_map = node.kind == Node::Kind::map;
    for (const auto& item : is_map ? fields.entries(node) : Fields::list(node))
        layer.drop.sysctls.push_back({SysctlKey(is_map ? item.key : fields.line(item)), "", fields.why(item)});
}

void drop_sysctls(Profile& profile, const Profile& drop, std::vector<Problem>& problems) {
    drop_entries(profile.sysctls, drop.sysctls, sysctl_identity, problems);
}

void forget_sysctls(Profile& profile, const std::string& component) { forget_entries(profile.sysctls, component); }

/// Null for a setting that the kernel has without any module.
const char* module_behind(const SysctlKey& key) {
    const auto& path = key.path();
    if (path.starts_with("net/bridge/")) return "br_netfilter";
    if (path.starts_with("net/") && has(path, "/nf_conntrack_")) return "nf_conntrack";
    return path.starts_with("net/ipv4/vs/") ? "ip_vs" : nullptr;
}

void load_modules_of_sysctls(Profile& profile) {
    for (const auto& sysctl : profile.sysctls) {
        const auto* module = module_behind(sysctl.key);
        if (module == nullptr) continue;
        const auto why = sysctl.why.implying(sysctl.key.str() + " exists only once it is loaded");
        add_names(profile.load, {{ModuleName(module), why}});
    }
}

}  // namespace

constinit const ProfileKey sysctls_key{
    .name = "sysctls",
    .help = "Kernel settings and their values",
    .shape = shape::map_of(shape::entry("sysctl", shape::value_fields, shape::scalar)),
    .read = read_sysctls,
    .merge = merge_sysctls,
    .write = write_sysctls,
    .drop = {.shape = dropped_sysctls_shape, .read = read_dropped_sysctls, .take_away = drop_sysctls},
    .forget_baked = forget_sysctls,
    .add_implied = load_modules_of_sysctls,
};

}  // namespace imagebake
