// What makes an image a whole node: Kubernetes and container images.
#include "profile/parse.h"

namespace imagebake {
namespace {

std::optional<ImageReference> parse_reference(Fields& fields, const Node& node) {
    const auto text = fields.line(node);
    auto reference = ImageReference::parse(text);
    if (!reference) {
        fields.complain(node, "'" + text + "' is not the name of a container image",
                        "write it as a pod does: REGISTRY/NAME:TAG, or with @sha256:DIGEST");
    }
    return reference;
}

bool looks_like_archive(const std::string& text) {
    const Strings suffixes{".tar", ".tar.gz", ".tgz", ".tar.zst", ".tar.xz"};
    const auto ends_so = [&](const std::string& suffix) { return text.ends_with(suffix); };
    return !has(text, ":") && std::any_of(suffixes.begin(), suffixes.end(), ends_so);
}

std::string parse_mirror(Fields& fields, const Node& node) {
    if (node.is_empty()) return {};
    if (fields.is_manifest()) fields.complain(node, "a manifest cannot add a repository");
    auto url = fields.url(node, "a mirror");
    if (has(url, "?"))
        fields.complain(node, "a mirror's URL can have no query", "give a token in IMAGEBAKE_REPO_TOKEN");
    while (url.ends_with('/')) url.pop_back();
    return url;
}

}  // namespace

KubernetesSpec parse_kubernetes(Fields& fields, const Node& node) {
    KubernetesSpec spec;
    const bool is_bare = node.kind == Node::Kind::scalar;
    if (!is_bare)
        fields.section(node, {"version", "mirror", "containerd_mirror", "fingerprints", "registry", "skip_images"});
    if (!is_bare && !node.is_empty() && node.items.empty()) fields.complain_of_blank(node);
    if (const auto& version = is_bare ? node : node["version"]; !version.is_empty()) {
        if (const auto parsed = KubernetesVersion::parse(fields.line(version))) {
            spec.version = {.what = *parsed, .why = fields.why(version)};
        } else {
            fields.complain(version, "'" + version.text + "' is not a version of Kubernetes",
                            R"(write a minor release such as "1.36", or a patch such as "1.36.2")");
        }
    }
    spec.mirrors = {.kubernetes = parse_mirror(fields, node["mirror"]),
                    .containerd = parse_mirror(fields, node["containerd_mirror"])};
    spec.fingerprints = parse_fingerprints(fields, node["fingerprints"]);
    if (fields.is_manifest() && !spec.fingerprints.empty()) fields.complain(node, "a manifest cannot add a key");
    if (const auto& registry = node["registry"]; !registry.is_empty()) {
        auto name = fields.line(registry);
        while (name.ends_with('/')) name.pop_back();
        const auto example = ImageReference::parse(name + "/pause");
        if (!example || example->repository != name + "/pause") {
            fields.complain(registry, "'" + name + "' is not a registry",
                            "write it as kubeadm's imageRepository, such as registry.example/kubernetes");
        }
        spec.registry = {.what = name, .why = fields.why(registry)};
    }
    spec.skip_images = fields.word_list(node["skip_images"], "-", "short name of an image, such as kube-proxy");
    return spec;
}

std::vector<ImageSpec> parse_images(Fields& fields, const Node& node, bool dropping) {
    std::vector<ImageSpec> images;
    std::map<std::string, std::size_t> places;
    for (const auto& item : Fields::list(node)) {
        if (item.is_empty()) continue;
        const bool is_map = item.kind == Node::Kind::map;
        if (is_map) fields.section(item, {"name", "archive", "reason"});
        if (fields.is_manifest()) fields.complain(item, "a manifest cannot have an image pulled");
        const auto& name = is_map ? item["name"] : item;
        ImageSpec spec{.why = fields.why(item)};
        if (!is_map && looks_like_archive(item.text)) {
            if (!dropping)
                fields.complain(item, "'" + item.text + "' looks like a file", "write {archive: " + item.text + "}");
            spec.archive = item.text;
        } else if (!name.is_empty()) {
            spec.reference = parse_reference(fields, name);
        } else if (item["archive"].is_empty()) {
            fields.complain(item, "an image needs a 'name' or an 'archive'");
        }
        if (const auto& archive = item["archive"]; !archive.is_empty())
            spec.archive = dropping ? fs::path(fields.line(archive)) : fields.host_path(archive);
        if (!spec.reference && spec.archive.empty()) continue;
        images.push_back(spec);
        const auto& first = images[places.emplace(spec.name(), images.size() - 1).first->second];
        if (spec.reference && (first.reference != spec.reference || first.archive != spec.archive))
            fields.complain(item, spec.name() + " is already listed in this file", "keep one of the two");
    }
    return images;
}

}  // namespace imagebake
