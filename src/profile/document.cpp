#include "profile/document.h"

#include <fmt/core.h>

#include <functional>

namespace imagebake {
namespace {

/// Leaves out what is empty.
void set(Json& map, const char* key, const Json& value) {
    if (!value.empty() && value != Json("") && value != false) map[key] = value;
}

template <typename Thing>
Json named(const std::vector<Wanted<Thing>>& entries) {
    auto list = Json::array();
    for (const auto& entry : entries) {
        if constexpr (std::is_same_v<Thing, std::string>) {
            list.push_back({{"name", entry.what}, {"reason", entry.why.reason}});
        } else {
            list.push_back({{"name", entry.what.str()}, {"reason", entry.why.reason}});
        }
    }
    return list;
}

Json file_document(const FileSpec& file) {
    using Kind = FileSpec::Kind;
    Json item{{"path", file.path.str()}};
    if (file.kind == Kind::content) item["content"] = file.text;
    if (file.kind == Kind::link) item["link"] = file.text;
    if (!file.from.empty()) item[file.kind == Kind::source ? "source" : "archive"] = fs::absolute(file.from).string();
    set(item, "directory", file.kind == Kind::directory);
    set(item, "absent", file.kind == Kind::absent);
    if (file.mode) item["mode"] = fmt::format("{:04o}", *file.mode);
    set(item, "owner", file.owner);
    set(item, "group", file.group);
    if (file.if_exists) item["if_exists"] = file.if_exists->str();
    item["reason"] = file.why.reason;
    return item;
}

Json firewall_document(const Firewall& firewall) {
    Json section{{"mode", name_of(firewall.mode())}};
    for (const auto& [name, network] : firewall.networks) {
        auto members = texts(network.ranges, std::mem_fn(&Cidr::str));
        append(members, network.includes);
        section["networks"][name] = members;
    }
    for (const auto& flow : firewall.allow) {
        Json item{{"protocol", flow.protocol.str()}};
        set(item, "ports", texts(flow.ports, std::mem_fn(&PortRange::str)));
        item["from"] = flow.from.str();
        set(item, "untracked_replies", flow.untracked_replies);
        item["reason"] = flow.why.reason;
        section["allow"].push_back(item);
    }
    set(section, "interfaces", named(firewall.interfaces));
    for (const auto& [mark, why] : firewall.marks)
        section["marks"].push_back({{"value", mark.str()}, {"reason", why.reason}});
    return section;
}

Json repository_document(const RepositorySpec& repository) {
    Json item{{"url", repository.url}};
    set(item, "suite", repository.suite);
    set(item, "components", repository.components);
    set(item, "keys", texts(repository.keys, [](const fs::path& key) { return fs::absolute(key); }));
    set(item, "repo_gpgcheck", repository.signed_metadata);
    set(item, "fallback", repository.fallback);
    set(item, "only_on", repository.only_on);
    item["reason"] = repository.why.reason;
    return item;
}

Json hook_document(const HookSpec& hook) {
    auto item = hook.script.empty() ? Json{{"run", hook.run}} : Json{{"script", fs::absolute(hook.script).string()}};
    set(item, "env", hook.environment);
    item["timeout"] = hook.timeout.count();
    item["reason"] = hook.why.reason;
    return item;
}

}  // namespace

bool is_private(const FileSpec& file) {
    return !file.from.empty() || (file.kind == FileSpec::Kind::content && file.why.is_users());
}

Json profile_document(const Profile& profile, Audience audience) {
    const bool all = audience == Audience::author;
    Json document{{"schema", schema_version}};
    set(document, "description", profile.description);
    set(document, "applies_to", profile.applies_to);
    set(document, "components", profile.components);
    for (const auto& cni : profile.cnis)
        document["cni"].push_back({{"name", cni.name}, {"chains_with", cni.chains_with}});
    document["modules"] = {{"load", named(profile.load)}, {"require", named(profile.require)}};
    set(document["modules"], "initramfs", named(profile.initramfs));
    if (const auto& package = profile.module_package) {
        auto& item = document["modules"]["package"] = {{"name", package->name}};
        set(item, "provides", package->provides);
        set(item, "companion", package->companion);
    }
    document["sysctls"] = Json::object();
    for (const auto& sysctl : profile.sysctls)
        document["sysctls"][sysctl.key.str()] = {{"value", sysctl.value}, {"reason", sysctl.why.reason}};
    document["packages"] = named(profile.packages);
    for (const auto& repository : profile.repositories) {
        if (all || !repository.why.is_users()) document["repositories"].push_back(repository_document(repository));
    }
    document["units"] = {{"mask", named(profile.mask)}, {"enable", named(profile.enable)}};
    for (const auto& file : profile.files) {
        if (all || !is_private(file)) document["files"].push_back(file_document(file));
    }
    document["firewall"] = firewall_document(profile.firewall);
    document["verifier"] = {{"gate", named(profile.gate)}};
    if (profile.cilium_settle) document["verifier"]["cilium_settle"] = profile.cilium_settle->count();
    for (const auto& hook : profile.hooks) {
        if (all) document["hooks"].push_back(hook_document(hook));
    }
    return document;
}

}  // namespace imagebake
