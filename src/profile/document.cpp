#include "profile/document.h"

#include <fmt/core.h>

#include <functional>

#include "core/overloaded.h"

namespace imagebake {
namespace {

/// Leaves out what is empty.
void set(Json& map, const char* key, const Json& value) {
    if (!value.empty() && value != Json("") && value != false) map[key] = value;
}

/// Writes one profile for one audience.
class DocumentWriter {
public:
    explicit DocumentWriter(Audience audience) : audience_(audience) {}

    [[nodiscard]] Json profile(const Profile& profile) const {
        const bool all = audience_ == Audience::author;
        Json document{{"schema", schema_version}};
        set(document, "description", profile.description);
        set(document, "applies_to", profile.applies_to);
        set(document, "components", profile.components);
        for (const auto& cni : profile.cnis)
            document["cni"].push_back({{"name", cni.name}, {"chains_with", cni.chains_with}});
        document["modules"] = modules(profile);
        document["sysctls"] = Json::object();
        for (const auto& sysctl : profile.sysctls)
            document["sysctls"][sysctl.key.str()] = explained({{"value", sysctl.value}}, sysctl.why);
        set(document, "kernel", kernel(profile.kernel));
        if (profile.upgrade) document["upgrade"] = name_of(*profile.upgrade);
        document["packages"] = Json::array();
        for (const auto& spec : profile.packages) document["packages"].push_back(package(spec));
        for (const auto& spec : profile.repositories) {
            if (all || (spec.why.author != Author::user && spec.fallback))
                document["repositories"].push_back(repository(spec));
        }
        document["units"] = {{"mask", named(profile.mask)}, {"enable", named(profile.enable)}};
        set(document["units"], "disable", named(profile.disable));
        for (const auto& spec : profile.files) {
            if (all || !is_private(spec)) document["files"].push_back(file(spec));
        }
        document["firewall"] = firewall(profile.firewall);
        document["verifier"] = {{"gate", named(profile.gate)}, {"needs_cloud", named(profile.needs_cloud)}};
        if (profile.cilium_settle) document["verifier"]["cilium_settle"] = profile.cilium_settle->count();
        for (const auto& spec : profile.hooks) {
            if (all) document["hooks"].push_back(hook(spec));
        }
        document["hazards"] = Json::array();
        for (const auto& hazard : profile.hazards)
            document["hazards"].push_back(explained(hazard_document(hazard), hazard.why));
        set(document, "labels", profile.labels);
        if (profile.generalize) document["generalize"] = *profile.generalize;
        set(document, "kubernetes", kubernetes(profile.kubernetes));
        if (!all) return document;
        for (const auto& spec : profile.images) document["images"].push_back(image(spec));
        for (const auto& [test, why] : profile.tests) {
            document["tests"].push_back(
                explained({{"name", test.name}, {"run", test.command}, {"within", test.within.count()}}, why));
        }
        return document;
    }

private:
    /// Any reader of the schema but a manifest's ignores a key that starts with x-.
    [[nodiscard]] Json explained(Json item, const Why& why) const {
        item["reason"] = why.reason;
        if (audience_ == Audience::everyone)
            item["x-by"] = (why.author == Author::user ? "user:" : "shipped:") + why.origin;
        return item;
    }

    template <typename Thing>
    [[nodiscard]] Json named(const std::vector<Wanted<Thing>>& entries) const {
        auto list = Json::array();
        for (const auto& entry : entries) {
            if constexpr (std::is_same_v<Thing, std::string>) {
                list.push_back(explained({{"name", entry.what}}, entry.why));
            } else {
                list.push_back(explained({{"name", entry.what.str()}}, entry.why));
            }
        }
        return list;
    }

    [[nodiscard]] Json modules(const Profile& profile) const {
        Json section{{"load", named(profile.load)}, {"require", named(profile.require)}};
        set(section, "initramfs", named(profile.initramfs));
        set(section, "block", named(profile.block));
        for (const auto& option : profile.module_options)
            section["options"][option.module.str()][option.name] = explained({{"value", option.value}}, option.why);
        if (const auto& package = profile.module_package) {
            auto& item = section["package"] = {{"name", package->name}};
            set(item, "provides", package->provides);
            set(item, "companion", package->companion);
        }
        return section;
    }

    [[nodiscard]] Json kernel(const KernelSpec& spec) const {
        auto section = Json::object();
        if (spec.choice) section["version"] = spec.choice->str();
        if (spec.keep) section["keep"] = *spec.keep == all_kernels ? Json("all") : Json(*spec.keep);
        if (!spec.arguments.empty())
            section["arguments"] = {{"add", named(spec.arguments.add)}, {"remove", named(spec.arguments.remove)}};
        return section;
    }

    [[nodiscard]] Json kubernetes(const KubernetesSpec& spec) const {
        auto section = Json::object();
        if (spec.version) section["version"] = spec.version->what.str();
        set(section, "registry", spec.registry.what);
        set(section, "skip_images", spec.skip_images);
        if (audience_ != Audience::author) return section;
        set(section, "mirror", spec.mirrors.kubernetes);
        set(section, "containerd_mirror", spec.mirrors.containerd);
        set(section, "fingerprints", spec.fingerprints);
        return section;
    }

    [[nodiscard]] Json image(const ImageSpec& spec) const {
        auto item = Json::object();
        if (spec.reference) item["name"] = spec.reference->str();
        if (!spec.archive.empty()) item["archive"] = fs::absolute(spec.archive).string();
        return explained(item, spec.why);
    }

    [[nodiscard]] Json package(const PackageSpec& spec) const {
        Json item{{"name", spec.name}};
        set(item, "version", spec.version);
        if (spec.hold) item["hold"] = *spec.hold;
        set(item, "absent", spec.absent);
        return explained(item, spec.why);
    }

    [[nodiscard]] Json file(const FileSpec& spec) const {
        Json item{{"path", spec.path.str()}};
        std::visit(Overloaded{
                       [&](const FileSpec::Text& text) { item["content"] = text.content; },
                       [&](const FileSpec::Copy& copy) { item["source"] = fs::absolute(copy.source).string(); },
                       [&](const FileSpec::Archive& archive) { item["archive"] = fs::absolute(archive.file).string(); },
                       [&](const FileSpec::Download& download) {
                           item["url"] = download.url;
                           for (const auto& [arch, sum] : download.sha256) item["sha256"][name_of(arch)] = sum;
                           set(item, "unpack", download.is_archive);
                       },
                       [&](const FileSpec::Link& link) { item["link"] = link.target; },
                       [&](const FileSpec::Directory&) { item["directory"] = true; },
                       [&](const FileSpec::Absent&) { item["absent"] = true; },
                   },
                   spec.what);
        if (spec.mode) item["mode"] = fmt::format("{:04o}", *spec.mode);
        set(item, "owner", spec.owner);
        set(item, "group", spec.group);
        if (spec.if_exists) item["if_exists"] = spec.if_exists->str();
        return explained(item, spec.why);
    }

    [[nodiscard]] Json firewall(const Firewall& rules) const {
        Json section{{"mode", name_of(rules.mode())}};
        for (const auto& [name, network] : rules.networks) {
            auto members = texts(network.ranges, std::mem_fn(&Cidr::str));
            append(members, network.includes);
            section["networks"][name] = members;
        }
        for (const auto& flow : rules.allow) {
            Json item{{"protocol", flow.protocol.str()}};
            set(item, "ports", texts(flow.ports, std::mem_fn(&PortRange::str)));
            item["from"] = flow.from.str();
            set(item, "untracked_replies", flow.untracked_replies);
            section["allow"].push_back(explained(item, flow.why));
        }
        set(section, "interfaces", named(rules.interfaces));
        for (const auto& [mark, why] : rules.marks) section["marks"].push_back(explained({{"value", mark.str()}}, why));
        return section;
    }

    [[nodiscard]] Json repository(const RepositorySpec& spec) const {
        Json item{{"url", spec.url}};
        set(item, "suite", spec.suite);
        set(item, "components", spec.components);
        set(item, "keys", texts(spec.keys, [](const fs::path& key) { return fs::absolute(key); }));
        if (spec.pinned_key)
            item.update({{"key_url", spec.pinned_key->url}, {"fingerprints", spec.pinned_key->fingerprints}});
        set(item, "repo_gpgcheck", spec.signed_metadata);
        set(item, "fallback", spec.fallback);
        set(item, "only_on", spec.only_on);
        return explained(item, spec.why);
    }

    [[nodiscard]] Json hook(const HookSpec& spec) const {
        auto item = spec.script() == nullptr ? Json{{"run", spec.command()}}
                                             : Json{{"script", fs::absolute(*spec.script()).string()}};
        set(item, "name", spec.given_name);
        set(item, "inputs", texts(spec.inputs, [](const fs::path& input) { return fs::absolute(input); }));
        set(item, "env", spec.environment);
        if (spec.rerun) item["rerun"] = *spec.rerun;
        item["timeout"] = spec.timeout.count();
        return explained(item, spec.why);
    }

    Audience audience_;
};

}  // namespace

bool is_private(const FileSpec& file) {
    if (file.is<FileSpec::Text>()) return file.why.author == Author::user;
    return file.is<FileSpec::Copy>() || file.is<FileSpec::Archive>() || file.is<FileSpec::Download>();
}

Json profile_document(const Profile& profile, Audience audience) { return DocumentWriter(audience).profile(profile); }

}  // namespace imagebake
