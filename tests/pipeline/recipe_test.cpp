#include "pipeline/vendor.h"
#include "report/documents.h"
#include "support/oven.h"

namespace imagebake {
namespace {

/// An oven beside a profile that has files of each kind.
struct Kitchen : Oven {
    static constexpr const char* text =
        "{files: {path: /opt/tree, source: tree}, hooks: {script: hook.sh, inputs: input}}";

    Kitchen() {
        for (const auto* file : {"tree/a", "hook.sh", "input"}) write(file, "true");
    }

    void offer(const RpmSpec& package) {
        const auto file = write("rpms/" + package.file_name(), read_file(built_rpm(package)).value());
        request.packages.directories = {file.parent_path()};
        request.packages.allow_unsigned = true;
    }

    std::string baked_recipe() { return parse_json(guest.text("/etc/imagebake/manifest.json")).at("recipe"); }
};

}  // namespace

TEST_CASE("the plan, the report and the manifest name one recipe, and baking again keeps it") {
    Kitchen oven;
    const auto planned = oven.preview(Kitchen::text);
    const auto digest = planned.plan.recipe;
    CHECK(is_digest(digest));
    CHECK(plan_document(planned)["recipe"] == digest);
    CHECK(bake_document(oven.bake(Kitchen::text))["recipe"] == digest);
    CHECK(oven.baked_recipe() == digest);

    const auto again = oven.plan(Kitchen::text);
    CHECK(again.empty());
    CHECK(again.recipe == digest);

    const auto changed = oven.bake("sysctls: {vm.swappiness: 1}").plan.recipe;
    CHECK(changed != digest);
    CHECK(oven.baked_recipe() == changed);
}

TEST_CASE("a recipe does not depend on where the profile lies, or on what is written") {
    Kitchen here;
    Kitchen there;
    there.request.wants_lock = true;
    there.request.script_limit = std::chrono::seconds(5);
    CHECK(here.plan(Kitchen::text).recipe == there.plan(Kitchen::text).recipe);
}

TEST_CASE("a recipe changes with all that decides the image") {
    Kitchen oven;
    std::set seen{oven.plan(Kitchen::text).recipe};
    const auto is_new = [&] { return seen.insert(oven.plan(Kitchen::text).recipe).second; };
    REQUIRE_FALSE(is_new());
    for (const auto* file : {"tree/a", "tree/b", "hook.sh", "input"}) {
        INFO(file);
        oven.write(file, "other");
        CHECK(is_new());
    }
    fs::permissions(oven.scratch.path() / "tree/a", fs::perms(0755));
    CHECK(is_new());
    oven.guest.file("/etc/motd");
    CHECK(is_new());
    oven.request.growth = gib;
    CHECK(is_new());
    oven.request.goal.kernels = KernelScope::default_only;
    CHECK(is_new());
    oven.request.goal.choice.with = {"flannel"};
    CHECK(is_new());
    oven.offer({.name = "tool"});
    oven.request.goal.choice.with = {oven.write("tool.yaml", "packages: tool")};
    CHECK(is_new());
    oven.offer({.name = "tool", .relations = "Provides: another-build"});
    CHECK(is_new());
}

TEST_CASE("a lock gives its recipe again, and says when it meets another base") {
    Kitchen oven;
    oven.offer({.name = "tool"});
    oven.request.wants_lock = true;
    const auto first = oven.preview("packages: tool");
    oven.request.packages.lock = Lock::parse(first.lock.text(), "lock");
    oven.offer({.name = "tool", .version = "2"});
    CHECK(oven.plan("packages: tool").recipe == first.plan.recipe);
    CHECK(oven.warnings("packages: tool").empty());

    oven.guest.file("/etc/motd");
    const auto warnings = oven.warnings("packages: tool");
    CHECK_HAS(warnings, "written for another base image");
    CHECK_HAS(warnings, first.lock.base->sha256);
}

TEST_CASE("a folder is filled with what can be had, and the rest is named") {
    Kitchen oven;
    const auto here = built_rpm({.name = "tool"});
    const Lock lock{.pins = {{.package = {"gone", "1", "noarch"}, .source = "gone.rpm", .sha256 = sha256("gone")},
                             {.package = {"../../tool", "1", "noarch"},
                              .source = "file://" + here.string(),
                              .sha256 = hash_file(here)}}};
    const auto folder = oven.scratch.path() / "deep/folder";
    CHECK_HAS(error_of([&] { return vendor({.folder = folder, .sources = {.lock = lock}}, oven.run); }),
              "cannot get the locked gone-1.noarch");
    const fs::directory_iterator copies(folder / "packages");
    CHECK(hash_file(copies->path()) == hash_file(here));
    CHECK(copies->path().extension() == ".rpm");
}

TEST_CASE("downloads that differ only in their query are all copied, and no link leads a write out of the folder") {
    Kitchen oven;
    const auto text = [](char letter) { return std::string("a download of the recipe's tests: ") + letter; };
    Strings files;
    for (const char letter : {'a', 'b'}) {
        DownloadCache(oven.scratch, {}).keep_text("sha256-" + sha256(text(letter)), text(letter));
        files.push_back(fmt::format("{{path: /opt/{0}, url: 'https://files.invalid/get?id={0}', sha256: {1}}}", letter,
                                    sha256(text(letter))));
    }
    oven.request.wants_lock = true;
    const auto lock = Lock::parse(oven.preview("files: [" + join(files) + "]").lock.text(), "lock");

    const auto outside = oven.write("outside", "mine");
    const auto downloads = downloads_in(oven.scratch.path() / "folder");
    fs::create_directories(downloads);
    fs::create_symlink(outside, downloads / ("sha256-" + sha256(text('a'))));
    CHECK(vendor({.folder = downloads.parent_path(), .sources = {.offline = true, .lock = lock}}, oven.run).downloads ==
          2);
    for (const char letter : {'a', 'b'})
        CHECK(read_file(downloads / ("sha256-" + sha256(text(letter)))) == text(letter));
    CHECK(read_file(outside) == "mine");
}

TEST_CASE("nothing is published unless the baked image holds") {
    Oven oven;
    oven.guest.program = [&](const Command&) {
        oven.guest.remove({"/etc/sysctl.d/90-imagebake.conf"_guest});
        return CommandResult{};
    };
    CHECK_HAS(error_of([&] { return oven.bake("hooks: {run: a}"); }), "the baked image fails check");
    CHECK(oven.published == 0);
    Oven sound;
    sound.bake();
    CHECK(sound.published == 1);
}

}  // namespace imagebake
