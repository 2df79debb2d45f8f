#include "profile/document.h"
#include "support/testing.h"

namespace imagebake {
namespace {

Strings packages_of(const Profile& profile) { return texts(profile.packages, std::mem_fn(&PackageSpec::str)); }
std::string sites_of(const Profile& profile) {
    return join(texts(profile.repositories, std::mem_fn(&RepositorySpec::url)));
}

bool is_fatal(const Profile& profile, const std::string& name) {
    return std::any_of(profile.hazards.begin(), profile.hazards.end(),
                       [&](const Hazard& hazard) { return hazard.name == name && hazard.fails; });
}

}  // namespace

TEST_CASE("every minor has a runtime and its repository on every shipped distribution") {
    const Desk desk;
    for (const auto* minor : {"1.33", "1.34", "1.35", "1.36"}) {
        for (const auto* name : {"rhel10-ami", "rocky10-gce", "el10", "ubuntu24", "debian13"}) {
            const auto profile = desk.library.resolve({.profile = name, .kubernetes = KubernetesVersion::parse(minor)});
            CHECK(profile.name == name);
            CHECK_HAS(join(packages_of(profile)), fmt::format("kubelet={}.*", minor));
            CHECK_HAS(join(packages_of(profile)), ">=" + profile.kubernetes.containerd.least);
            CHECK_HAS(sites_of(profile), fmt::format("https://pkgs.k8s.io/core:/stable:/v{}/", minor));
            CHECK(is_fatal(profile, "cgroup-v1") == !version_less(minor, "1.35"));
        }
    }
}

TEST_CASE("every hazard that the data makes fatal exists") {
    Desk desk;
    std::vector<Problem> problems;
    const auto data = parse_yaml(read_file(in_checkout("profiles/kubernetes/minors.yaml")).value_or(""), "", problems);
    const auto profile = desk.profile("kubernetes: 1.36");
    REQUIRE(data["minors"]["1.36"]["fatal_hazards"].items.size() > 10);
    for (const auto& name : data["minors"]["1.36"]["fatal_hazards"].items) CHECK(is_fatal(profile, name.text));
    CHECK(!is_fatal(desk.profile(""), "swap"));
}

TEST_CASE("what kubernetes brings lies beneath the user's profile and components") {
    Desk desk;
    const auto part = desk.write("part.yaml", "kubernetes: {version: v1.34.3}\ndrop: {packages: [cri-tools]}");
    const auto profile = desk.profile("packages: [containerd.io=2.1.*]\ndrop: {units: {mask: [swap.target]}}", {part});
    CHECK(contains(packages_of(profile), "containerd.io=2.1.*"));
    CHECK(contains(packages_of(profile), "kubeadm=1.34.3"));
    for (const auto& spec : profile.packages) CHECK((!spec.name.starts_with("containerd") || spec.hold == true));
    CHECK(!has(join(packages_of(profile)), "cri-tools"));
    CHECK(!profile.masks("swap.target"));
    CHECK(!has(join(packages_of(desk.library.resolve({.profile = "base", .with = {part}}))), "cri-tools"));
}

TEST_CASE("a baked node keeps its user's choices, and moves to another minor when told to") {
    Desk desk;
    const auto first = desk.profile(
        "kubernetes: {version: 1.34, mirror: 'https://me:hush@mirror.example/'}\n"
        "packages: [containerd.io=2.2.*]\ndrop: {units: {mask: [swap.target]}, packages: [kubectl]}");
    CHECK_HAS(sites_of(first), "mirror.example/core:/stable:/v1.34/rpm");
    const auto baked = profile_document(first, Audience::everyone);
    CHECK(!has(baked.dump(), "hush"));

    const auto same = desk.library.resolve_baked({}, "node.yaml", baked);
    CHECK(profile_document(same, Audience::everyone) == baked);
    const auto later = desk.library.resolve_baked({.kubernetes = KubernetesVersion::parse("1.36")}, "node.yaml", baked);
    CHECK(contains(packages_of(later), "kubelet=1.36.*"));
    CHECK(contains(packages_of(later), "containerd.io=2.2.*"));
    CHECK(!later.masks("swap.target"));
    CHECK(!has(sites_of(later), "v1.34"));
}

TEST_CASE("a manifest can name no mirror, key, download or image") {
    Desk desk;
    const std::string sum(64, 'a');
    for (const auto& addition : {Json{{"kubernetes", {{"version", "1.34"}, {"mirror", "https://a.example"}}}},
                                 Json{{"kubernetes", {{"fingerprints", sum.substr(24)}}}},
                                 Json{{"files", {{"path", "/a"}, {"url", "file:/etc/shadow"}, {"sha256", sum}}}},
                                 Json{{"images", "registry.example/private"}}}) {
        auto baked = profile_document(desk.profile(""), Audience::everyone);
        baked.update(addition);
        CHECK_HAS(error_of([&] { return desk.library.resolve_baked({}, "x", baked); }), "cannot");
    }
}

TEST_CASE("slips in the keys of a whole node are named") {
    Desk desk;
    const auto refusal = [&](const std::string& text) { return error_of([&] { return desk.profile(text); }); };
    const std::string sum(64, 'a');
    CHECK_HAS(refusal("kubernetes: {version: 1.3}"), "does not know Kubernetes 1.3");
    CHECK_HAS(refusal("kubernetes: {version: '1,34'}"), "is not a version of Kubernetes");
    CHECK_HAS(refusal("kubernetes:"), "has no value");
    CHECK_HAS(refusal("kubernetes: {}"), "has no value");
    CHECK_HAS(refusal("extends: base\napplies_to: {ID: arch}\nkubernetes: 1.34"), "no source of Kubernetes");
    CHECK_HAS(refusal("kubernetes: {version: 1.34, mirror: mirror.example}"), "must start with https://");
    CHECK_HAS(refusal("kubernetes: {version: 1.34, registry: 'https://r.example'}"), "is not a registry");
    CHECK_HAS(refusal("kubernetes: {version: 1.34, fingerprints: [234654DA9A296436]}"), "40 hex digits");
    CHECK_HAS(refusal("images: [agent.tar]"), "write {archive: agent.tar}");
    CHECK_HAS(refusal("images: ['docker://a/b']"), "is not the name of a container image");
    CHECK_HAS(refusal("images: [a:1, 'a:1@sha256:" + sum + "']"), "already listed");
    CHECK_HAS(refusal("files: [{path: /a, url: 'https://a.example/b'}]"), "needs its 'sha256'");
    CHECK_HAS(refusal("files: [{path: /a, url: 'https://a.example/{arch}', sha256: " + sum + "}]"), "there is one sum");
    CHECK_HAS(refusal("files: [{path: /a, url: 'https://a.example/b', sha256: {amd64: " + sum + "}}]"),
              "x86_64, aarch64");
    CHECK_HAS(refusal("hooks: [{run: x, inputs: [node.yaml, ./node.yaml]}]"), "two inputs are named");
    CHECK_HAS(refusal("tests: [{run: 'true'}]"), "needs a 'name'");
    CHECK_HAS(refusal("repositories: [{url: 'https://a.example', key_url: 'https://a.example/k'}]"), "go together");
}

TEST_CASE("images, tests and named hooks can be dropped") {
    Desk desk;
    const auto part =
        desk.write("part.yaml", "images: [a, b:1]\ntests: [{name: t, run: x}]\nhooks: [{name: h, run: x}]");
    const auto profile = desk.profile("drop: {images: [docker.io/library/a:latest], tests: [t], hooks: [h]}", {part});
    CHECK(texts(profile.images, std::mem_fn(&ImageSpec::name)) == Strings{"docker.io/library/b:1"});
    CHECK(profile.tests.size() + profile.hooks.size() == 0);
}

TEST_CASE("dropping Kubernetes takes all that it brought out of a manifest") {
    Desk desk;
    const auto baked = profile_document(desk.profile("kubernetes: 1.36"), Audience::everyone);
    ProfileChoice choice{.with = {desk.write("end.yaml", "drop: {kubernetes: true}")}};
    const auto ended = desk.library.resolve_baked(choice, "node.yaml", baked);
    CHECK((!ended.kubernetes.version && ended.kubernetes.is_dropped && ended.enable.empty() && ended.files.empty()));
    CHECK(texts(ended.packages, std::mem_fn(&PackageSpec::name)) == Strings{"nftables"});
    choice.kubernetes = KubernetesVersion{.minor = "1.37"};
    CHECK_HAS(error_of([&] { return desk.library.resolve_baked(choice, "node.yaml", baked); }),
              "both dropped and asked for");
}

}  // namespace imagebake
