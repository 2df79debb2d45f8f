#pragma once

#include <fcntl.h>

#include "core/process.h"
#include "pipeline/carry_out.h"
#include "pipeline/choose.h"
#include "pipeline/planning.h"
#include "pipeline/verdict.h"
#include "support/testing.h"

namespace imagebake {

/// A healthy EL image in memory, to be broken in one way at a time. Its packages are in dpkg's database, which is text.
struct Oven : Desk {
    static constexpr const char* release = "6.12.0-55.el10.x86_64";
    static constexpr const char* enforcing =
        "{components: [worker, flannel], firewall: {mode: enforce, networks: {admin: anywhere, nodes: 10.0.0.0/8}}}";
    /// A profile's text. With none, the profile is the manifest's, or the detected one.
    using Text = std::optional<std::string>;

    MemoryGuest guest;
    GoalRequest request;

    Oven() {
        log::set_level(log::Level::quiet);
        guest.link("/lib", "usr/lib");
        guest.file("/etc/os-release", "ID=rocky\nID_LIKE=rhel\nVERSION_ID=10.0\nPLATFORM_ID=platform:el10\n");
        guest.file("/bin/sh", std::string("\177ELF\2\1\1\0\0\0\0\0\0\0\0\0\3\0\76\0", 20));
        for (const auto* program : {"/usr/sbin/nft", "/usr/bin/mount", "/usr/sbin/losetup"}) guest.file(program);
        guest.file("/etc/passwd", "root:x:0:0\nchrony:x:99:98\n");
        installs("");
        add_kernel(release, "");
        guest.file("/boot/grub2/grubenv", fmt::format("saved_entry={}\n", release));
    }

    void installs(const std::string& provides) {
        guest.file("/var/lib/dpkg/status",
                   "Package: nftables\nVersion: 1\nArchitecture: amd64\nStatus: install ok installed\n" + provides);
    }

    void add_kernel(const std::string& name, const std::string& lacking) {
        const auto directory = "/usr/lib/modules/" + name;
        const auto copy = "/lib/modules/" + name;
        for (const auto& module : profile("", {"flannel", "ipsec"}).modules()) {
            if (module.what.str() == lacking) continue;
            write(fmt::format("host{}/{}.ko", copy, module.what.str()), "");
            guest.file(fmt::format("{}/{}.ko", directory, module.what.str()));
        }
        // depmod complains that the files are empty, and indexes them all the same.
        (void)run({"/sbin/depmod", "-b", scratch.path() / "host", name});
        const HostFile index(scratch.path() / ("host" + copy) / "modules.dep.bin", O_RDONLY);
        guest.file(directory + "/modules.dep.bin", index.read_at(0, index.size()));
        guest.file(directory + "/modules.builtin", "kernel/fs/xfs/xfs.ko\n");
        guest.file("/boot/vmlinuz-" + name);
        guest.file("/boot/config-" + name, kernel_config());
        guest.file("/boot/loader/entries/" + name + ".conf", boot_entry(name, ""));
    }

    static std::string kernel_config() {
        std::string text = "#\n";
        for (const auto& option :
             words("NAMESPACES NET_NS PID_NS IPC_NS UTS_NS CGROUPS CGROUP_BPF CGROUP_PIDS CPUSETS MEMCG "
                   "FAIR_GROUP_SCHED INET PROC_FS EXT4_FS SECCOMP_FILTER"))
            text += "CONFIG_" + option + "=y\n";
        return text;
    }

    static std::string boot_entry(const std::string& name, const std::string& options) {
        return fmt::format("version {0}\nlinux /vmlinuz-{0}\noptions root=LABEL=root {1}\n", name, options);
    }

    void unit(const std::string& name, const std::string& install, bool enabled = false) {
        guest.file("/usr/lib/systemd/system/" + name, "[Unit]\n[Install]\n" + install);
        if (enabled)
            guest.link("/etc/systemd/system/multi-user.target.wants/" + name, "/usr/lib/systemd/system/" + name);
    }

    Goal goal(const Survey& survey, const Text& text) {
        request.choice.profile = text ? write("node.yaml", *text).string() : "";
        auto chosen = choose_goal(request, survey, scratch, library);
        chosen.verifier = Content("verifier");
        return chosen;
    }
    Draft draft(const Text& text = "") {
        Image image(guest, scratch, survey_image(guest, scratch));
        auto result = draft_plan(image, goal(image.survey, text), std::nullopt);
        result.plan = complete_plan(image, result.plan, std::nullopt);
        return result;
    }
    Plan plan(const Text& text = "") { return draft(text).plan; }
    std::string refusal(const Text& text = "") {
        return error_of([&] { return plan(text); });
    }
    std::string warnings(const std::string& text) {
        return join(texts(plan(text).warnings, [](const Problem& problem) { return describe(problem); }));
    }
    void bake(const Text& text = "") {
        Image image(guest, scratch, survey_image(guest, scratch));
        const auto chosen = goal(image.survey, text);
        auto planned = draft_plan(image, chosen, std::nullopt).plan;
        (void)judge_as_baked(image, chosen, carry_out(image, chosen, planned, std::chrono::seconds(1)).paths);
    }
    Findings check(const Text& text = std::nullopt) {
        const auto survey = survey_image(guest, scratch);
        return judge_as_it_is(guest, survey, goal(survey, text), !text && survey.manifest, scratch);
    }
    /// "OUTCOME: DETAIL" of one check.
    std::string verdict(std::string_view name, const Text& text = std::nullopt) {
        for (const auto& finding : check(text)) {
            if (finding.check == name) return fmt::format("{}: {}", name_of(finding.outcome), finding.detail);
        }
        return "no such check";
    }
};

}  // namespace imagebake
