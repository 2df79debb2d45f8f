#include "profile/kubernetes_data.h"

#include <fmt/core.h>

#include "profile/merge.h"
#include "profile/parse.h"

namespace imagebake {
namespace {

Node read_shipped(const fs::path& file, std::vector<Problem>& problems) {
    return parse_yaml(read_named_file(file, "the shipped data", mib), file, problems);
}

Strings texts_of(const Node& list) {
    return texts(Fields::list(list), [](const Node& item) { return item.text; });
}

void fill_in(Node& node, const Settings& values) {
    for (const auto& [name, value] : values) node.text = replace_all(node.text, "{" + name + "}", value);
    for (auto& item : node.items) fill_in(item, values);
}

/// Whether a part is for the distributions that the profile is for.
bool is_for(const Profile& part, const Profile& profile) {
    if (!part.applies_to.contains("ID")) return true;
    if (!profile.applies_to.contains("ID")) return false;
    const auto& ids = profile.applies_to.at("ID");
    return std::all_of(ids.begin(), ids.end(), [&](const auto& id) { return contains(part.applies_to.at("ID"), id); });
}

/// A repository on the user's mirror is the user's own, and so may have their credentials.
void move_to_mirror(RepositorySpec& repository, const std::string& site, const std::string& mirror) {
    if (mirror.empty() || !repository.url.starts_with(site + "/")) return;
    repository.url.replace(0, site.size(), mirror);
    if (repository.pinned_key) repository.pinned_key->url.replace(0, site.size(), mirror);
    repository.why.author = Author::user;
}

}  // namespace

KubernetesData::KubernetesData(const fs::path& directory, const Profile& profile, std::vector<Problem>& problems)
    : common_(read_shipped(directory / "minors.yaml", problems)) {
    const auto [version, why] = profile.kubernetes.version.value_or(Wanted<KubernetesVersion>{});
    version_ = version;
    minor_ = common_["minors"][version.minor];
    if (minor_.is_empty()) {
        const auto known = texts(common_["minors"].items, [](const Node& minor) { return minor.key; });
        problems.push_back({.message = "this imagebake does not know Kubernetes " + version.minor,
                            .hint = "it knows " + join(known) + "; for a later one, upgrade imagebake",
                            .where = why.where});
    }
    for (const auto& rival : texts_of(common_["not_with"])) {
        if (!contains(profile.components, rival)) continue;
        problems.push_back({.message = rival + " brings its own Kubernetes, and 'kubernetes' would install another",
                            .hint = "leave out one of the two",
                            .where = why.where});
    }
    for (const auto& part : texts_of(minor_["parts"])) add_part(directory / (part + ".yaml"), profile, problems);

    const bool brings_own = std::any_of(profile.packages.begin(), profile.packages.end(),
                                        [](const PackageSpec& spec) { return spec.name.starts_with("containerd"); });
    if (!minor_.is_empty() && profile.applies_to.contains("ID") && entries_.repositories.empty() && !brings_own) {
        problems.push_back({.message = "no source of Kubernetes is known for " + join(profile.applies_to.at("ID")),
                            .hint = "list a containerd under 'packages', and the sources under 'repositories'",
                            .where = why.where});
    }

    const auto& wishes = profile.kubernetes;
    for (auto& repository : entries_.repositories) {
        move_to_mirror(repository, common_["sites"]["kubernetes"].text, wishes.mirrors.kubernetes);
        move_to_mirror(repository, common_["sites"]["containerd"].text, wishes.mirrors.containerd);
        if (repository.pinned_key) append(repository.pinned_key->fingerprints, wishes.fingerprints);
    }
}

void KubernetesData::add_part(const fs::path& file, const Profile& profile, std::vector<Problem>& problems) {
    auto document = read_shipped(file, problems);
    fill_in(document, {{"minor", version_.minor},
                       {"version", version_.glob()},
                       {"containerd", minor_["containerd"]["least"].text},
                       {"kubernetes_site", common_["sites"]["kubernetes"].text},
                       {"containerd_site", common_["sites"]["containerd"].text}});
    auto part = parse_layer(document, {.origin = Origin::kubernetes(), .author = Author::shipped}, problems).own;
    if (!is_for(part, profile)) return;
    part.applies_to.clear();
    merge(entries_, part);
}

Profile KubernetesData::what_comes_on_top_of(Profile& beneath) const {
    const auto& baked = beneath.kubernetes.version;
    auto entries = baked ? Profile() : entries_;
    entries.repositories = entries_.repositories;  // no manifest holds them
    if (baked && baked->what == version_) return entries;

    const auto is_ours = [](const PackageSpec& spec) { return spec.why.is_from(Origin::Kind::kubernetes); };
    std::erase_if(beneath.packages, is_ours);
    entries.packages = entries_.packages;
    for (const auto& own : beneath.packages) {
        if (own.why.author == Author::user && !own.is_plain())
            std::erase_if(entries.packages, [&](const PackageSpec& spec) { return spec.name == own.name; });
    }
    return entries;
}

void KubernetesData::complete(Profile& profile) const {
    profile.kubernetes.containerd = {.least = minor_["containerd"]["least"].text,
                                     .recommended = texts_of(minor_["containerd"]["recommended"])};
    profile.kubernetes.worker_images = texts_of(common_["worker_images"]);
    profile.kubernetes.end_of_life = minor_["end_of_life"].text;
    const auto fatal = texts_of(minor_["fatal_hazards"]);
    for (auto& hazard : profile.hazards) {
        if (hazard.why.author != Author::user && contains(fatal, hazard.name)) hazard.fails = true;
    }
}

}  // namespace imagebake
