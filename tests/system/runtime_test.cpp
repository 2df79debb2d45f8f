#include "kubernetes/on_node/runtime_checks.h"
#include "kubernetes/packages.h"
#include "support/oven.h"

namespace imagebake {

TEST_CASE("containerd's version is judged by its series") {
    const ContainerdRange range{.least = "1.7", .recommended = {"1.7.28", "2.0.6", "2.1.3"}};
    const auto outcome = [&](const std::string& said) {
        const RuntimeState state{.containerd = release_in(said), .kubelet = "1.34.3", .kubeadm = "1.34.3"};
        return judge_versions(state, {.minor = "1.34"}, range, Outcome::fail).outcome;
    };
    CHECK(outcome("containerd github.com/containerd/containerd 1.6.20~ds1") == Outcome::fail);
    CHECK(outcome("containerd containerd.io 1.7.9 abc") == Outcome::warn);
    CHECK(outcome("containerd containerd.io v1.7.28 abc") == Outcome::pass);
    CHECK(outcome("containerd github.com/containerd/containerd/v2 2.1.0+unknown") == Outcome::warn);
    CHECK(outcome("containerd github.com/containerd/containerd/v2 v2.10.0") == Outcome::pass);
}

TEST_CASE("a kubelet of another version fails an image, and only warns on a node") {
    const RuntimeState state{.containerd = "2.2.0", .kubelet = "1.35.0", .kubeadm = "1.35.0"};
    for (const auto drift : {Outcome::fail, Outcome::warn})
        CHECK(judge_versions(state, {.minor = "1.34"}, {}, drift).outcome == drift);
}

TEST_CASE("kubelet's cgroup driver comes from its flags, else its file, else kubeadm") {
    MemoryGuest guest;
    const auto agrees = [&](const char* containerd, CgroupDriver driver) {
        return judge_cgroup_drivers({.containerd = containerd, .has_cri = true, .driver = driver}, guest).holds();
    };
    CHECK(agrees("1.7.28", CgroupDriver::systemd));
    CHECK(!agrees("2.2.0", CgroupDriver::cgroupfs));
    guest.file("/var/lib/kubelet/config.yaml", "kind: KubeletConfiguration\n");
    CHECK(!agrees("1.7.28", CgroupDriver::systemd));
    CHECK(agrees("2.2.0", CgroupDriver::systemd));
    guest.file("/var/lib/kubelet/config.yaml", "cgroupDriver: \"systemd\"\n");
    CHECK(agrees("1.7.28", CgroupDriver::systemd));
    guest.file("/etc/default/kubelet", "KUBELET_EXTRA_ARGS=\"--v=2 --cgroup-driver cgroupfs\"\n");
    CHECK(agrees("1.7.28", CgroupDriver::cgroupfs));
}

TEST_CASE("the driver is that of containerd's default runtime") {
    const auto state = parse_runtime_state(R"(## config
disabled_plugins = []
[plugins.'io.containerd.cri.v1.images'.pinned_images]
  sandbox = 'r.example/pause:1'
[plugins.'io.containerd.cri.v1.runtime'.containerd]
  default_runtime_name = 'runc'
[plugins.'io.containerd.cri.v1.runtime'.containerd.runtimes.nvidia.options]
  SystemdCgroup = true
[plugins.'io.containerd.cri.v1.runtime'.containerd.runtimes.runc.options]
  SystemdCgroup = false
## runc
sh: 1.0: not found
## failed runc
)");
    CHECK(state.has_cri);
    CHECK(state.sandbox_image == "r.example/pause:1");
    CHECK(state.driver == CgroupDriver::cgroupfs);
    CHECK(state.runc.empty());
}

TEST_CASE("a node that has lost an image fails only for the pause image in use") {
    const std::vector<BakedImage> wanted{{.reference = {.repository = "r.example/pause", .tag = "1"}}};
    const auto outcome = [&](const char* sandbox) {
        return weigh(pinned_image_faults({}, wanted, sandbox, Outcome::warn), "").outcome;
    };
    CHECK(outcome("r.example/pause:1") == Outcome::fail);
    CHECK(outcome("r.example/pause:2") == Outcome::warn);
}

TEST_CASE("a hook runs again when one of its inputs has changed, and sees them apart from the image") {
    Oven oven;
    Strings offered;
    oven.guest.program = [&](const Command& command) {
        offered = texts(command.input_tree, [](const Entry& entry) { return entry.path.str(); });
        std::erase_if(offered, [](const std::string& path) { return path.starts_with("/bin"); });
        return CommandResult{};
    };
    const std::string text = "hooks: [{name: agent, run: x, inputs: ['kit-{arch}/']}]";
    oven.write("kit-x86_64/a/b", "one");
    oven.bake(text);
    CHECK(offered == Strings{"/inputs", "/inputs/kit-x86_64", "/inputs/kit-x86_64/a", "/inputs/kit-x86_64/a/b"});
    CHECK(oven.plan(text).empty());
    oven.write("kit-x86_64/a/b", "two");
    CHECK(texts(oven.plan(text).hooks, std::mem_fn(&Hook::public_name)) == Strings{"agent"});
}

TEST_CASE("a download is checked, and unpacked if it is to be") {
    Oven oven;
    const auto script = oven.write("tool-amd64", "#!/bin/sh\n");
    const auto archive = oven.scratch.path() / "tools.tar";
    REQUIRE(run_program({"tar", "-C", oven.scratch.path(), "-cf", archive, "tool-amd64"}).status == 0);
    const auto sum_of = [](const fs::path& file) { return words(run_program({"sha256sum", file}).out).at(0); };
    const auto entry =
        fmt::format("{{path: /opt/tool, url: 'file://{}/tool-{{goarch}}', sha256: ", oven.scratch.path().string());
    CHECK_HAS(oven.refusal("files: [" + entry + "{aarch64: " + sum_of(script) + "}}]"), "no sha256 for x86_64");
    oven.bake(fmt::format("files: [{}{{x86_64: {}}}}}, {{path: /opt/all, url: 'file://{}', sha256: {}, unpack: true}}]",
                          entry, sum_of(script), archive.string(), sum_of(archive)));
    CHECK(oven.guest.entries.at("/opt/tool"_guest).mode == 0755);
    CHECK(oven.guest.text("/opt/all/tool-amd64") == "#!/bin/sh\n");
    CHECK(oven.plan(std::nullopt).empty());
}

TEST_CASE("a baked node needs the makers' repositories only when one of their packages is to move") {
    Desk desk;
    const auto asks_them = [&](const std::string& text, const PackageNeeds& needs) {
        const auto profile = desk.profile("kubernetes: 1.34\n" + text);
        return without_idle_repositories(profile, needs).repositories.size() == profile.repositories.size();
    };
    CHECK(!asks_them("upgrade: security", {}));
    CHECK(asks_them("", {.hold = {"kubelet"}}));
    CHECK(asks_them("packages: [{name: containerd.io, hold: false}]", {}));
}

TEST_CASE("a least version is met by any later one") {
    Oven oven;
    CHECK_HAS(oven.verdict("packages", "packages: ['nftables>=0.9']"), "pass");
    CHECK_HAS(oven.verdict("packages", "packages: [{name: nftables, version: '>=1.1'}]"),
              "nftables>=1.1 is not installed");
}

}  // namespace imagebake
