#include "plan/hook_plan.h"
#include "support/oven.h"

namespace imagebake {
namespace {

/// An image whose hook has installed a CA.
struct Trusting : Oven {
    explicit Trusting(const std::string& rerun) {
        guest.program = [this](const Command&) {
            guest.file("/etc/trusted", guest.text("/etc/ca.pem"));
            return CommandResult{};
        };
        bake(with_ca("old", rerun));
    }
    static std::string with_ca(const std::string& ca, const std::string& rerun) {
        return fmt::format("{{files: {{path: /etc/ca.pem, content: {}}}, hooks: {{name: trust, run: a, {}}}}}", ca,
                           rerun);
    }
};

}  // namespace

TEST_CASE("a file that changes beneath a hook is refused, unless the hook says whether to rerun") {
    Trusting oven("");
    const auto refusal = oven.refusal(Trusting::with_ca("new", ""));
    CHECK_HAS(refusal, "hook 'trust' ran before this bake's change to /etc/ca.pem");
    CHECK_HAS(refusal, "bake the vendor's image");
    CHECK_HAS(oven.refusal("hooks: {name: trust, run: a}"), "/etc/ca.pem");
    CHECK(oven.plan(Trusting::with_ca("new", "rerun: false")).hooks.empty());
    oven.bake(Trusting::with_ca("new", "rerun: true"));
    CHECK(oven.guest.text("/etc/trusted") == "new");
    CHECK(oven.plan(Trusting::with_ca("new", "rerun: true")).empty());
}

TEST_CASE("mending a file, or changing what is not the user's, outdates no hook") {
    Trusting oven("");
    oven.guest.file("/etc/ca.pem", "damaged");
    oven.request.goal.choice.with = {"wireguard"};
    oven.guest.file(fmt::format("/usr/lib/modules/{}/modules.builtin", Oven::release), "xfs.ko\nwireguard.ko\n");
    CHECK(oven.plan(Trusting::with_ca("old", "")).hooks.empty());
}

TEST_CASE("a bake from the manifest may change packages only beneath hooks that need not rerun") {
    const auto stale = [](const std::string& rerun) {
        Trusting oven(rerun);
        const auto survey = survey_image(oven.guest, oven.scratch);
        const Transaction upgrade{.installs = {{.package = {.name = "openssl", .version = "2", .arch = "amd64"}}}};
        const auto problems = plan_hooks(survey, oven.goal(survey, std::nullopt), {}, {.packages = upgrade}).stale;
        return problems.empty() ? "" : describe(problems[0]);
    };
    CHECK_HAS(stale(""), "change to package openssl");
    CHECK_HAS(stale("rerun: true"), "pass the profile that holds it\n");
    CHECK(stale("rerun: false").empty());
}

TEST_CASE("a hook does not rerun because another umask has made its input private") {
    Oven oven;
    const auto input = oven.write("input", "x");
    fs::permissions(input, fs::perms(0644));
    oven.bake("hooks: {run: a, inputs: input}");
    fs::permissions(input, fs::perms(0600));
    CHECK(oven.plan("hooks: {run: a, inputs: input}").hooks.empty());
}

TEST_CASE("a source is private by its own mode or a directory's, but not by the profile's directory") {
    Oven oven;
    fs::permissions(oven.write("open", "x"), fs::perms(0644));
    fs::permissions(oven.write("tool", "x"), fs::perms(0750));
    fs::permissions(oven.write("closed/inner", "x").parent_path(), fs::perms(0700));
    fs::create_symlink("closed/inner", oven.scratch.path() / "link");
    oven.bake(R"(files: [{path: /a, source: open}, {path: /b, source: tool}, {path: /c, source: link},
                         {path: /d, source: closed/inner, mode: 644}])");
    const auto mode_of = [&](const char* path) { return oven.guest.entries.at(GuestPath(path)).mode; };
    CHECK(std::vector{mode_of("/a"), mode_of("/b"), mode_of("/c"), mode_of("/d")} ==
          std::vector{0644U, 0700U, 0600U, 0644U});
}

}  // namespace imagebake
