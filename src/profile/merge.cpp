#include "profile/merge.h"

#include <fmt/core.h>

#include <functional>
#include <set>

namespace imagebake {
namespace {

// What makes two entries the same entry.
std::string identity(const Wanted<std::string>& entry) { return entry.what; }
std::string identity(const Wanted<ModuleName>& entry) { return entry.what.str(); }
std::string identity(const Wanted<UnitName>& entry) { return entry.what.str(); }
std::string identity(const Wanted<PacketMark>& entry) { return entry.what.str(); }
std::string identity(const Sysctl& entry) {
    const SysctlKey forwarding("net.ipv4.ip_forward");
    return entry.key.same_setting(forwarding) ? forwarding.str() : entry.key.str();
}
std::string identity(const RepositorySpec& entry) { return trim(entry.url + " " + entry.suite); }
std::string identity(const PackageSpec& entry) { return entry.name; }
std::string identity(const ModuleOption& entry) { return entry.key(); }
std::string identity(const Hazard& entry) { return entry.name; }
std::string identity(const Wanted<NodeTest>& entry) { return entry.what.name; }
std::string identity(const ImageSpec& entry) { return entry.reference ? entry.name() : entry.archive.string(); }
std::string identity(const Cni& entry) { return entry.name + " " + join(entry.chains_with); }
std::string identity(const Flow& entry) {
    return fmt::format("{} {} from {}{}", entry.protocol.str(), ports_text(entry.ports), entry.from.str(),
                       entry.untracked_replies ? "+" : "");
}

enum class Winner { first, last };

template <typename Item>
void add(std::vector<Item>& to, const std::vector<Item>& from, Winner winner) {
    std::map<std::string, std::size_t> places;
    for (std::size_t i = 0; i < to.size(); ++i) places.emplace(identity(to[i]), i);
    for (const auto& item : from) {
        const auto [place, is_new] = places.emplace(identity(item), to.size());
        if (is_new) to.push_back(item);
        if (!is_new && winner == Winner::last) to[place->second] = item;
    }
}

/// Order counts among files, since an entry wins over an earlier tree. So one that replaces another goes to the end.
void add_files(std::vector<FileSpec>& to, const std::vector<FileSpec>& from) {
    std::set<std::string> replaced;
    for (const auto& file : from) replaced.insert(file.identity());
    std::erase_if(to, [&](const FileSpec& file) { return replaced.contains(file.identity()); });
    append(to, from);
}

/// A later entry wins, but a bare name does not undo a version or a hold, nor does a version undo a shipped hold.
void add_packages(std::vector<PackageSpec>& to, const std::vector<PackageSpec>& from) {
    std::map<std::string, std::size_t> places;
    for (std::size_t i = 0; i < to.size(); ++i) places.emplace(to[i].name, i);
    for (auto spec : from) {
        const auto [place, is_new] = places.emplace(spec.name, to.size());
        if (is_new) {
            to.push_back(spec);
            continue;
        }
        auto& old = to[place->second];
        if (old.why.author == Author::shipped && !spec.version.empty() && !spec.hold) spec.hold = old.hold;
        if (old.absent || !spec.is_plain()) old = spec;
    }
}

/// What a later file removes is no longer added.
void add_arguments(ArgumentRules& to, const ArgumentRules& from) {
    std::erase_if(to.add, [&](const auto& argument) { return from.removes(argument.what); });
    std::erase_if(to.remove, [&](const auto& glob) { return from.adds(glob.what); });
    to.add_after(from);
    add(to.remove, from.remove, Winner::first);
}

void add_kubernetes(KubernetesSpec& to, const KubernetesSpec& from) {
    if (from.version) to.version = from.version;
    if (!from.mirrors.kubernetes.empty()) to.mirrors.kubernetes = from.mirrors.kubernetes;
    if (!from.mirrors.containerd.empty()) to.mirrors.containerd = from.mirrors.containerd;
    if (!from.registry.what.empty()) to.registry = from.registry;
    append(to.fingerprints, from.fingerprints);
    for (const auto& name : from.skip_images) {
        if (!contains(to.skip_images, name)) to.skip_images.push_back(name);
    }
}

/// What a version brings is laid in later, unless it comes from a manifest.
void drop_kubernetes(Profile& profile) {
    profile.kubernetes = {.is_dropped = true};
    const auto is_its = [](const auto& entry) {
        return entry.why.author == Author::shipped && entry.why.origin == kubernetes_origin;
    };
    std::erase_if(profile.packages, is_its);
    std::erase_if(profile.enable, is_its);
    std::erase_if(profile.mask, is_its);
    std::erase_if(profile.files, is_its);
}

Problem cannot_drop(const std::string& name, const Strings& inherited, const Why& why) {
    return {.message = "cannot drop '" + name + "': it is not inherited",
            .hint = suggest(name, inherited),
            .where = why.where};
}

/// A hook is known by its name, its command, or as much of the end of its path as it takes.
void remove_hooks(std::vector<HookSpec>& hooks, const std::vector<HookSpec>& dropped, std::vector<Problem>& problems) {
    const auto inherited = texts(hooks, [](const HookSpec& hook) { return hook.name(); });
    for (const auto& drop : dropped) {
        auto name = drop.script() != nullptr ? drop.script()->lexically_normal().string() : trim(drop.command());
        while (drop.script() != nullptr && name.starts_with("../")) name.erase(0, 3);
        const auto is_meant = [&](const HookSpec& hook) {
            if (drop.script() != nullptr && hook.given_name == name) return true;
            if (hook.what.index() != drop.what.index()) return false;
            if (hook.script() == nullptr) return trim(hook.command()) == name;
            return *hook.script() == name || hook.script()->string().ends_with("/" + name);
        };
        if (std::erase_if(hooks, is_meant) == 0) problems.push_back(cannot_drop(name, inherited, drop.why));
    }
}

template <typename Item, typename Name>
void remove_each(std::vector<Item>& from, const std::vector<Item>& dropped, Name name, std::vector<Problem>& problems) {
    if (dropped.empty()) return;
    const auto inherited = texts(from, name);
    const std::set known(inherited.begin(), inherited.end());
    std::set<std::string> names;
    for (const auto& item : dropped) {
        names.insert(name(item));
        if (!known.contains(name(item)) && problems.size() < most_problems)
            problems.push_back(cannot_drop(name(item), inherited, item.why));
    }
    std::erase_if(from, [&](const Item& candidate) { return names.contains(name(candidate)); });
}

/// A dropped flow takes its ports out of every flow of that protocol, or only of those from the source that it names.
bool remove_flow(std::vector<Flow>& flows, const Flow& dropped) {
    bool found = false;
    std::vector<Flow> kept;
    for (auto flow : flows) {
        if (flow.protocol == dropped.protocol && (dropped.from.is_anywhere() || dropped.from == flow.from)) {
            const auto before = flow.ports.empty() ? Ports{{1, 65535}} : flow.ports;
            const auto left = dropped.ports.empty() ? Ports{} : without(before, dropped.ports);
            if (left != before) flow.ports = left;
            found = found || left != before;
            if (left.empty()) continue;
        }
        kept.push_back(flow);
    }
    flows.clear();
    add(flows, kept, Winner::first);
    return found;
}

void find_cni_conflicts(const Profile& profile, std::vector<Problem>& problems) {
    for (auto one = profile.cnis.begin(); one != profile.cnis.end(); ++one) {
        for (auto other = one + 1; other != profile.cnis.end(); ++other) {
            if (one->name == other->name || contains(one->chains_with, other->name) ||
                contains(other->chains_with, one->name))
                continue;
            problems.push_back({fmt::format("{} and {} are CNIs that cannot be chained", one->name, other->name),
                                "choose one of them"});
            return;
        }
    }
}

bool ssh_depends_on(const UnitName& unit) {
    const Strings stems{"ssh",        "cloud-", "google-", "NetworkManager",
                        "systemd-",   "dbus",   "network", "ec2-instance-connect",
                        "imagebake-", "user@"};
    return std::any_of(stems.begin(), stems.end(), [&](const auto& stem) { return unit.str().starts_with(stem); });
}

void find_unit_conflicts(const Profile& profile, std::vector<Problem>& problems) {
    for (const auto& unit : profile.enable) {
        if (!profile.masks(unit.what.str())) continue;
        problems.push_back({unit.what.str() + " is both masked and enabled",
                            "to keep it, add drop: {units: {mask: [" + unit.what.str() + "]}}", unit.why.where});
    }
    for (const auto& [unit, why] : profile.disable) {
        const auto is_same = [&name = unit](const auto& other) { return other.what == name; };
        if (std::none_of(profile.enable.begin(), profile.enable.end(), is_same)) continue;
        problems.push_back({.message = unit.str() + " is both enabled and disabled",
                            .hint = "remove one of the two, or name the inherited one under drop: {units: ...}",
                            .where = why.where});
    }
    for (const auto& unit : profile.gate) {
        if (!unit.what.str().ends_with(".service")) {
            problems.push_back({"only a service can be gated, not " + unit.what.str(), "", unit.why.where});
        } else if (ssh_depends_on(unit.what)) {
            problems.push_back({"gating " + unit.what.str() + " could lock you out of a node that fails",
                                "gate kubelet.service instead", unit.why.where});
        }
    }
}

void find_module_conflicts(const Profile& profile, std::vector<Problem>& problems) {
    auto needed = profile.modules();
    append(needed, profile.initramfs);
    for (const auto& blocked : profile.block) {
        for (const auto& module : needed) {
            if (module.what != blocked.what) continue;
            problems.push_back({.message = fmt::format("module {} is both blocked and needed ({})", module.what.str(),
                                                       module.why.reason),
                                .hint = "unblock it, or name it under drop: {modules: ...}",
                                .where = blocked.why.where});
        }
    }
}

/// Narrowing "admins" would leave "admin" open to the world.
void find_misspelt_networks(const Firewall& firewall, std::vector<Problem>& problems) {
    auto used = texts(firewall.allow, [](const Flow& flow) { return flow.from.network(); });
    for (const auto& entry : firewall.networks) append(used, entry.second.includes);
    for (const auto& [name, network] : firewall.networks) {
        const auto meant = slip_for(name, used);
        if (network.where.empty() || meant.empty() || !firewall.networks.contains(meant)) continue;
        problems.push_back(
            {"no traffic comes from network '" + name + "'", "did you mean '" + meant + "'?", network.where});
    }
}

void find_unknown_networks(const Firewall& firewall, std::vector<Problem>& problems) {
    const auto names = texts(firewall.networks, [](const auto& network) { return network.first; });
    auto spellings = names;
    spellings.emplace_back("anywhere");
    const auto require = [&](const std::string& name, const std::string& where) {
        if (name.empty() || contains(names, name)) return;
        const auto nearest = suggest(name, spellings);
        problems.push_back({"there is no network '" + name + "'",
                            nearest.empty() ? "define it under firewall.networks, or use " + join(spellings) : nearest,
                            where});
    };
    for (const auto& flow : firewall.allow) require(flow.from.network(), flow.why.where);
    for (const auto& entry : firewall.networks) {
        for (const auto& name : entry.second.includes) require(name, entry.second.where);
    }
}

/// Repeats each flow for the networks that its source includes. A flow is added once, so a circle ends.
void open_to_included_networks(Firewall& firewall) {
    std::set<std::string> known;
    for (const auto& flow : firewall.allow) known.insert(identity(flow));
    for (std::size_t i = 0; i < firewall.allow.size(); ++i) {
        auto flow = firewall.allow[i];
        const auto network = firewall.networks.find(flow.from.network());
        if (network == firewall.networks.end()) continue;
        for (const auto& name : network->second.includes) {
            flow.from = {name};
            if (firewall.networks.contains(name) && known.insert(identity(flow)).second) firewall.allow.push_back(flow);
        }
    }
}

/// Null for a setting that the kernel has without any module.
const char* module_behind(const SysctlKey& key) {
    const auto& path = key.path();
    if (path.starts_with("net/bridge/")) return "br_netfilter";
    if (path.starts_with("net/") && has(path, "/nf_conntrack_")) return "nf_conntrack";
    return path.starts_with("net/ipv4/vs/") ? "ip_vs" : nullptr;
}

void add_implied_traffic(Profile& profile) {
    auto& firewall = profile.firewall;
    open_to_included_networks(firewall);
    firewall.has_ipvs = profile.loads(ModuleName("ip_vs"));
    for (const auto& sysctl : profile.sysctls) {
        if (sysctl.key != SysctlKey("net.ipv4.ip_local_port_range")) continue;
        firewall.local_ports = PortRange::parse(join(words(sysctl.value), "-")).value_or(firewall.local_ports);
    }
}

}  // namespace

void merge(Profile& profile, const Profile& top) {
    profile.name = top.name;
    profile.description = top.description;
    for (const auto& [field, globs] : top.applies_to) profile.applies_to[field] = globs;
    add(profile.cnis, top.cnis, Winner::first);
    add(profile.load, top.load, Winner::first);
    add(profile.require, top.require, Winner::first);
    add(profile.initramfs, top.initramfs, Winner::last);
    add(profile.block, top.block, Winner::first);
    add(profile.module_options, top.module_options, Winner::last);
    if (top.kernel.choice) profile.kernel.choice = top.kernel.choice;
    if (top.kernel.keep) profile.kernel.keep = top.kernel.keep;
    add_arguments(profile.kernel.arguments, top.kernel.arguments);
    if (top.module_package) profile.module_package = top.module_package;
    add(profile.sysctls, top.sysctls, Winner::last);
    if (top.upgrade) profile.upgrade = top.upgrade;
    add_packages(profile.packages, top.packages);
    add(profile.repositories, top.repositories, Winner::last);
    add(profile.mask, top.mask, Winner::first);
    add(profile.enable, top.enable, Winner::first);
    add(profile.disable, top.disable, Winner::first);
    add_files(profile.files, top.files);
    if (top.firewall.chosen_mode) profile.firewall.chosen_mode = top.firewall.chosen_mode;
    for (const auto& [name, network] : top.firewall.networks) profile.firewall.networks[name] = network;
    add(profile.firewall.allow, top.firewall.allow, Winner::first);
    add(profile.firewall.interfaces, top.firewall.interfaces, Winner::first);
    add(profile.firewall.marks, top.firewall.marks, Winner::first);
    add(profile.gate, top.gate, Winner::first);
    add(profile.needs_cloud, top.needs_cloud, Winner::first);
    if (top.cilium_settle) profile.cilium_settle = top.cilium_settle;
    append(profile.hooks, top.hooks);
    add(profile.hazards, top.hazards, Winner::last);
    for (const auto& [key, value] : top.labels) profile.labels[key] = value;
    if (top.generalize) profile.generalize = top.generalize;
    add_kubernetes(profile.kubernetes, top.kubernetes);
    add(profile.images, top.images, Winner::last);
    add(profile.tests, top.tests, Winner::last);
}

std::vector<Problem> take_away(Profile& profile, const Profile& drop) {
    std::vector<Problem> problems;
    const auto by_identity = [](const auto& entry) { return identity(entry); };
    remove_each(profile.load, drop.load, by_identity, problems);
    remove_each(profile.require, drop.require, by_identity, problems);
    remove_each(profile.initramfs, drop.initramfs, by_identity, problems);
    remove_each(profile.block, drop.block, by_identity, problems);
    remove_each(profile.module_options, drop.module_options, by_identity, problems);
    remove_each(profile.kernel.arguments.add, drop.kernel.arguments.add, by_identity, problems);
    remove_each(profile.kernel.arguments.remove, drop.kernel.arguments.remove, by_identity, problems);
    remove_each(profile.sysctls, drop.sysctls, by_identity, problems);
    remove_each(profile.packages, drop.packages, by_identity, problems);
    remove_each(profile.repositories, drop.repositories, by_identity, problems);
    remove_each(profile.mask, drop.mask, by_identity, problems);
    remove_each(profile.enable, drop.enable, by_identity, problems);
    remove_each(profile.disable, drop.disable, by_identity, problems);
    remove_each(profile.gate, drop.gate, by_identity, problems);
    remove_each(profile.needs_cloud, drop.needs_cloud, by_identity, problems);
    remove_each(profile.firewall.interfaces, drop.firewall.interfaces, by_identity, problems);
    remove_each(profile.firewall.marks, drop.firewall.marks, by_identity, problems);
    remove_each(
        profile.files, drop.files, [](const FileSpec& file) { return file.path.str(); }, problems);
    remove_each(profile.images, drop.images, std::mem_fn(&ImageSpec::name), problems);
    remove_each(profile.tests, drop.tests, by_identity, problems);
    remove_hooks(profile.hooks, drop.hooks, problems);
    if (drop.kubernetes.is_dropped) drop_kubernetes(profile);
    const auto labels = texts(profile.labels, [](const auto& label) { return label.first; });
    for (const auto& [key, value] : drop.labels) {
        if (profile.labels.erase(key) == 0) problems.push_back(cannot_drop(key, labels, {}));
    }
    for (const auto& hazard : drop.hazards) {
        // A shipped component may drop what the user has dropped already.
        std::vector<Problem> unheard;
        remove_each(profile.hazards, {hazard}, by_identity, hazard.why.author == Author::shipped ? unheard : problems);
    }
    for (const auto& flow : drop.firewall.allow) {
        if (remove_flow(profile.firewall.allow, flow)) continue;
        problems.push_back(
            {"cannot drop this traffic: none of it is inherited", "'imagebake ports' lists what is", flow.why.where});
    }
    return problems;
}

void forget_baked(Profile& profile, const std::string& component) {
    const auto forget = [&](auto&... lists) {
        const auto is_its = [&](const auto& entry) {
            return entry.why.is_baked && entry.why.author == Author::user && entry.why.origin == component;
        };
        (std::erase_if(lists, is_its), ...);
    };
    forget(profile.load, profile.require, profile.initramfs, profile.sysctls, profile.packages, profile.files);
    forget(profile.block, profile.module_options, profile.kernel.arguments.add, profile.kernel.arguments.remove);
    forget(profile.mask, profile.enable, profile.disable, profile.gate, profile.needs_cloud, profile.hazards);
    forget(profile.firewall.allow, profile.firewall.interfaces, profile.firewall.marks);
    profile.read_anew.push_back(component);
}

void add_implied(Profile& profile) {
    for (const auto& sysctl : profile.sysctls) {
        const auto* module = module_behind(sysctl.key);
        if (module == nullptr) continue;
        const auto why = sysctl.why.implying(sysctl.key.str() + " exists only once it is loaded");
        add(profile.load, {{ModuleName(module), why}}, Winner::first);
    }
    add_implied_traffic(profile);
    if (profile.firewall.mode() != FirewallMode::none) {
        const Why why{.reason = "the host ruleset uses it", .origin = "base", .author = Author::shipped};
        add(profile.require, {{ModuleName("nf_tables"), why}, {ModuleName("nft_ct"), why}}, Winner::first);
        if (profile.firewall.has_ipvs) add(profile.require, {{ModuleName("nft_fib_inet"), why}}, Winner::first);
    }
    std::set<ModuleName> loaded;
    for (const auto& module : profile.load) loaded.insert(module.what);
    std::erase_if(profile.require, [&](const auto& module) { return loaded.contains(module.what); });
}

std::vector<Problem> find_conflicts(const Profile& profile) {
    std::vector<Problem> problems;
    if (const auto& version = profile.kubernetes.version; version && profile.kubernetes.is_dropped)
        problems.push_back({"'kubernetes' is both dropped and asked for", "remove one of the two", version->why.where});
    find_cni_conflicts(profile, problems);
    find_unit_conflicts(profile, problems);
    find_module_conflicts(profile, problems);
    find_misspelt_networks(profile.firewall, problems);
    find_unknown_networks(profile.firewall, problems);
    return problems;
}

}  // namespace imagebake
