#include "host/archive.h"
#include "host/digest.h"
#include "kubernetes/images.h"
#include "oci/oci.h"
#include "oci/saved_images.h"
#include "oci/signature_policy.h"
#include "support/testing.h"

namespace imagebake {
namespace {

std::string digest_of(const std::string& text) { return "sha256:" + sha256(text); }

std::string spelled_out(const std::string& text) {
    const auto reference = ImageReference::parse(text);
    return reference ? reference->str() : "refused";
}

/// Documents by their digests, as a registry holds them.
struct Documents {
    Settings texts;

    Json add(const std::string& type, const Json& document) {
        const auto text = texts[digest_of(document.dump())] = document.dump();
        return descriptor_of({.media_type = type, .digest = digest_of(text), .size = text.size()});
    }
    Json manifest(const std::string& arch, const std::string& variant = "") {
        Json platform{{"os", "linux"}, {"architecture", arch}};
        if (!variant.empty()) platform["variant"] = variant;
        const auto configuration = add("application/vnd.oci.image.config.v1+json", platform);
        auto entry = add("", {{"schemaVersion", 2}, {"config", configuration}, {"layers", Json::array()}});
        entry["platform"] = platform;
        return entry;
    }
    ImageParts parts(const Json& top, Arch arch) {
        const auto read = [&](const std::string& digest, auto&&...) { return texts.at(digest); };
        return find_parts(top["digest"], arch, {.manifest = read, .configuration = read});
    }
};

BakedImage baked_image(const std::string& name, const std::string& content) {
    return {.reference = ImageReference::parse(name).value_or(ImageReference{}), .digest = digest_of(content)};
}

PinnedImages store_with(const std::vector<BakedImage>& images) {
    PinnedImages store;
    for (const auto& image : images) {
        for (const auto& name : image.names()) store.push_back({.name = name, .digest = image.digest});
    }
    return store;
}

}  // namespace

TEST_CASE("an image's name is spelled out as containerd stores it") {
    const auto digest = digest_of("");
    CHECK(spelled_out("nginx") == "docker.io/library/nginx:latest");
    CHECK(spelled_out("index.docker.io/calico/node:v3") == "docker.io/calico/node:v3");
    CHECK(spelled_out("localhost:5000/a/b") == "localhost:5000/a/b:latest");
    CHECK(spelled_out("quay.io/a:1@" + digest) == "quay.io/a:1@" + digest);
    CHECK(spelled_out("quay.io/a@" + digest) == "quay.io/a@" + digest);
    for (const auto* wrong :
         {"", "Nginx", "a b", "a:", "a@sha256:12", "docker://a/b", "-a.example/b", "a.example/", "a/../b"})
        CHECK(spelled_out(wrong) == "refused");
}

TEST_CASE("an index gives the manifest that containerd would choose") {
    Documents registry;
    const auto plain = registry.manifest("amd64");
    const auto arm = registry.manifest("arm64", "v8");
    const auto index = [&](const Json& all) { return registry.add("", {{"schemaVersion", 2}, {"manifests", all}}); };
    const auto both = index(Json::array({registry.manifest("amd64", "v3"), arm, plain}));
    CHECK(registry.parts(both, Arch::x86_64).manifest.digest == plain["digest"]);
    CHECK(registry.parts(both, Arch::aarch64).manifest.digest == arm["digest"]);
    CHECK(registry.parts(both, Arch::aarch64).top.digest == both["digest"]);
    CHECK_HAS(error_of([&] { return registry.parts(index(Json::array({arm})), Arch::x86_64); }),
              "only for linux/arm64/v8");
    CHECK_HAS(error_of([&] { return registry.parts(index("x"), Arch::x86_64); }), "exit 2");

    auto cross_built = plain;
    cross_built["platform"] = arm["platform"];
    CHECK(registry.parts(index(Json::array({cross_built})), Arch::aarch64).manifest.digest == plain["digest"]);
    CHECK_HAS(error_of([&] { return registry.parts(plain, Arch::aarch64); }), "only for linux/amd64");

    auto escaping = plain;
    escaping["digest"] = "sha256:../../x";
    CHECK_HAS(error_of([&] { return registry.parts(index(Json::array({escaping})), Arch::x86_64); }), "no SHA-256");
}

TEST_CASE("an archive that holds no usable image says why") {
    const Desk desk;
    const auto refusal = [&](const Settings& members) {
        const auto file = desk.scratch.fresh("saved.tar");
        ArchiveWriter tar(file);
        for (const auto& [name, text] : members) {
            tar.begin({.name = name, .info = {.mode = 0644, .size = text.size()}});
            tar.write(text);
        }
        tar.close();
        return error_of([&] { return read_saved_images(file, std::nullopt, Arch::x86_64, desk.scratch); });
    };
    const std::string configuration = R"({"os":"linux","architecture":"amd64"})";
    const auto saved = [&](const std::string& tags, const std::string& layers) {
        return refusal(
            {{"c.json", configuration},
             {"manifest.json", fmt::format(R"([{{"Config":"c.json","RepoTags":{},"Layers":{}}}])", tags, layers)}});
    };
    CHECK(saved(R"(["a:1"])", "[]") == "no error");
    CHECK_HAS(saved("null", "[]"), "no name that a pod could ask for");
    CHECK_HAS(saved(R"(["a:1"])", R"(["gone/layer.tar"])"), "gone/layer.tar is missing");
    CHECK_HAS(saved("[1]", "[]"), "malformed");
    CHECK_HAS(refusal({{"etc/passwd", "root"}}), "docker export");
}

TEST_CASE("an archive's own index may list several platforms") {
    const Desk desk;
    Documents blobs;
    const auto intel = blobs.manifest("amd64");
    const auto arm = blobs.manifest("arm64");
    const auto taken = [&](const std::vector<Json>& entries, const std::string& name, Arch arch) {
        Settings members{{"index.json", Json{{"schemaVersion", 2}, {"manifests", entries}}.dump()}};
        for (const auto& [digest, text] : blobs.texts) members["blobs/" + replace_all(digest, ":", "/")] = text;
        const auto file = desk.scratch.fresh("saved.tar");
        ArchiveWriter tar(file);
        for (const auto& [path, text] : members) {
            tar.begin({.name = path, .info = {.mode = 0644, .size = text.size()}});
            tar.write(text);
        }
        tar.close();
        const auto images = read_saved_images(file, ImageReference::parse(name), arch, desk.scratch);
        REQUIRE(images.size() == 1);
        return Json(images[0].record.digest);
    };
    const auto named = [](Json entry, const std::string& name) {
        entry["annotations"]["org.opencontainers.image.ref.name"] = name;
        return entry;
    };
    const auto silent = [](Json entry) {
        entry.erase("platform");
        return entry;
    };
    CHECK(taken({arm, intel}, "r.example/a:1", Arch::x86_64) == intel["digest"]);
    CHECK(taken({silent(intel), silent(arm)}, "r.example/a:1", Arch::aarch64) == arm["digest"]);
    CHECK(taken({named(arm, "r.example/a:1"), named(intel, "r.example/a:1")}, "", Arch::x86_64) == intel["digest"]);
    CHECK_HAS(error_of([&] { return taken({arm}, "r.example/a:1", Arch::x86_64); }), "only for linux/arm64");

    const auto other = blobs.manifest("amd64", "v1");
    CHECK(taken({named(intel, "1"), named(other, "2")}, "r.example/a:2", Arch::x86_64) == other["digest"]);
    CHECK_HAS(error_of([&] { return taken({intel, other}, "r.example/a:1", Arch::x86_64); }), "it holds 2 images");
}

TEST_CASE("the narrowest scope of a signature policy counts") {
    const auto policy = parse_json(R"({"default": [{"type": "reject"}], "transports": {"docker": {
        "*.example": [{"type": "insecureAcceptAnything"}], "r.example/team": [{"type": "signedBy"}], "r.example/a:bad": [{"type": "reject"}],
        "m.example": [{"type": "signedBy", "signedIdentity": {"type": "remapIdentity", "prefix": "m.example", "signedPrefix": "r.example/x"}}]}}})");
    const auto policy_for = [&](const std::string& name) {
        return SignaturePolicy(policy, "policy.json", ImageReference::parse(name).value());
    };
    CHECK((policy_for("r.example/a:1").accepts_anything() && policy_for("r.example:5000/teams:1").accepts_anything()));
    CHECK_HAS(policy_for("r.example/a:bad").text(), "reject");
    CHECK_HAS(policy_for("nginx").text(), "reject");
    CHECK_HAS(policy_for("r.example/team/b:1").text(), R"("dockerReference": "r.example/team/b:1")");
    CHECK_HAS(policy_for("m.example/b@" + digest_of("")).text(), R"("dockerRepository": "r.example/x/b")");
    auto misspelled = policy;
    misspelled["transport"] = Json::object();
    CHECK_HAS(
        error_of([&] { return SignaturePolicy(misspelled, "policy.json", {.repository = "r.example/a", .tag = "1"}); }),
        "unknown key 'transport'");
}

TEST_CASE("the store loses only the names of images that a bake brought and nobody wants") {
    const auto one = baked_image("r.example/a:1", "same");
    const auto two = baked_image("r.example/a:2", "same");
    const auto other = baked_image("r.example/b:1", "other");
    auto store = store_with({one, two, other, baked_image("r.example/foreign:1", "foreign")});
    store.push_back({.name = "sha256:by-cri", .digest = other.digest});
    const std::vector previous{one, two, other};

    const auto change = plan_store({{.record = two}}, previous, store);
    CHECK(change.imports.empty());
    CHECK(change.removed_names == Strings{"r.example/a:1", "r.example/b:1", other.names()[1], "sha256:by-cri"});

    store[2].is_whole = false;
    CHECK(plan_store({{.record = two}}, previous, store).imports.size() == 1);
}

}  // namespace imagebake
