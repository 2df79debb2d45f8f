#include "manifest/manifest.h"

#include "core/layout.h"
#include "manifest/own_manifest.h"
#include "profile/document.h"
#include "support/checkout.h"
#include "support/oven.h"
#include "survey/read_manifest.h"

namespace imagebake {
namespace {

Json recorded_manifest(const std::string& release) {
    const auto released = in_checkout("tests/released");
    return parse_json(read_file(released / release / "manifest.json").value());
}

Manifest migrated(const Json& document) {
    MemoryGuest guest;
    guest.file(std::string(layout::manifest), dump(document));
    return read_manifest(guest, ProfileLibrary(in_checkout("profiles"))).value();
}

/// A field of each item of a list, or of each that the user wrote.
Strings field_of_each(const Json& list, const char* field, bool only_users = false) {
    Strings values;
    for (const auto& item : list) {
        if (!only_users || item.at("x-by") == "user:node.yaml") values.push_back(item.at(field));
    }
    return values;
}

}  // namespace

TEST_CASE("the manifest of each release comes out in today's shape, and has lost nothing") {
    Desk desk;
    const auto today = profile_document(desk.library.resolve({"base"}), Audience::everyone);
    for (const auto* release : {"578a80f", "524b6f3"}) {
        INFO(release);
        const auto recorded = recorded_manifest(release);
        const auto manifest = migrated(recorded);
        for (const auto& change : Json::diff(recorded, parse_json(manifest.text()))) CHECK(change.at("op") == "add");
        CHECK(migrated(parse_json(manifest.text())).text() == manifest.text());
        CHECK_FALSE(manifest.recipe);

        CHECK(manifest.hooks.at(0).from == "node.yaml");
        for (const auto& file : manifest.files) CHECK(file.from == (file.is_payload ? "node.yaml" : ""));
        const auto& profile = manifest.profile;
        CHECK(field_of_each(profile.at("firewall").at("allow"), "reason", true) == Strings{"exporters"});
        CHECK(field_of_each(profile.at("packages"), "name", true) == Strings{"sudo"});
        CHECK(profile.at("verifier").at("needs_cloud") == today.at("verifier").at("needs_cloud"));
        CHECK(contains(field_of_each(profile.at("hazards"), "name"), "rescue-mode"));
        // A node's reader insists on every author and section.
        CHECK(BakedProfile::from_manifest(profile).mask.size() == 4);
        CHECK(desk.library.resolve_baked({}, manifest.name, profile).hazards.size() == profile.at("hazards").size());
    }
    CHECK(migrated(recorded_manifest("578a80f")).kernels == KernelScope::all);
    CHECK(migrated(recorded_manifest("524b6f3")).kernels == KernelScope::default_only);
}

TEST_CASE("the first release's image gets the hazards of its shipped components, and names no file of the host") {
    Desk desk;
    auto document = recorded_manifest("578a80f");
    const auto authors = [&] { return field_of_each(migrated(document).profile.at("hazards"), "x-by"); };
    CHECK_FALSE(contains(authors(), "shipped:wireguard"));
    document["profile"]["components"] = Strings{"wireguard", desk.write("mine.yaml", "not: a component").string()};
    CHECK(contains(authors(), "shipped:wireguard"));
}

TEST_CASE("a manifest of today is not touched by the migration") {
    Oven oven;
    oven.bake("{labels: {reason: mine}, files: {path: /etc/a, content: a}, hooks: [{run: 'true'}]}");
    const auto text = oven.guest.text(std::string(layout::manifest));
    CHECK(migrated(parse_json(text)).text() == text);
}

TEST_CASE("a manifest's recipe is a digest") {
    auto manifest = migrated(recorded_manifest("524b6f3"));
    manifest.recipe = "sha256:" + std::string(64, 'a');
    CHECK(parse_json(manifest.text()).at("recipe") == *manifest.recipe);
    CHECK(Manifest::parse(manifest.text()).recipe == manifest.recipe);
    manifest.recipe = "sha256:a";
    CHECK_HAS(error_of([&] { return Manifest::parse(manifest.text()); }), "its recipe is no SHA-256 digest");
}

TEST_CASE("an empty content is that of the empty text") { CHECK(Content() == Content("")); }

TEST_CASE("a node reads each setting that a profile writes for it") {
    Desk desk;
    const auto profile = desk.profile(R"(
modules: {load: dummy, require: xt_bpf, initramfs: nvme, block: sctp, options: {dummy: {numdummies: 2}}}
kernel: {arguments: {add: [a=1], remove: [quiet]}}
sysctls: {vm.swappiness: 7}
units: {mask: m, enable: e, disable: d}
firewall: {mode: audit}
verifier: {needs_cloud: [agent.service], cilium_settle: 9}
labels: {team: platform})");
    const auto baked = BakedProfile::from_manifest(profile_document(profile, Audience::everyone));
    const auto users = [](const auto& list) {
        const auto is_users = [](const auto& entry) { return entry.why.author == Author::user; };
        REQUIRE(std::count_if(list.begin(), list.end(), is_users) == 1);
        return std::find_if(list.begin(), list.end(), is_users)->what;
    };
    CHECK(Strings{users(baked.load).str(), users(baked.require).str(), users(baked.initramfs).str(),
                  users(baked.block).str()} == Strings{"dummy", "xt_bpf", "nvme", "sctp"});
    CHECK(baked.module_options.back().key() + "=" + baked.module_options.back().value == "dummy.numdummies=2");
    CHECK(baked.module_package == profile.module_package.value().name);
    CHECK(Strings{users(baked.arguments.add), users(baked.arguments.remove)} == Strings{"a=1", "quiet"});
    CHECK(users(baked.sysctls).key.str() + "=" + users(baked.sysctls).value == "vm.swappiness=7");
    CHECK(Strings{users(baked.mask), users(baked.enable), users(baked.disable).str(), users(baked.needs_cloud)} ==
          Strings{"m.service", "e.service", "d.service", "agent.service"});
    CHECK((baked.firewall_mode == FirewallMode::audit && baked.cilium_settle == 9));
    CHECK(baked.hazards.size() == profile.hazards.size());
    CHECK(baked.labels == Settings{{"team", "platform"}});
}

TEST_CASE("a node says how its manifest is unusable") {
    MemoryGuest guest;
    const auto complaint = [&] { return error_of([&] { return OwnManifest::read(guest); }); };
    CHECK_HAS(complaint(), "manifest.json is missing or damaged");
    guest.file(std::string(layout::manifest), "{\n]");
    CHECK_HAS(complaint(), "manifest.json is damaged: line 2");
    guest.file(std::string(layout::manifest), Manifest{.name = "a", .profile = Json::object()}.text());
    CHECK_HAS(complaint(), "replace this node");
}

}  // namespace imagebake
