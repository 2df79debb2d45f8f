#pragma once

#include <fcntl.h>

#include "core/process.h"
#include "pipeline/bake.h"
#include "pipeline/reading.h"
#include "plan/answers.h"
#include "plan/draft.h"
#include "support/memory_workshop.h"
#include "support/rpm_database.h"
#include "support/testing.h"

namespace imagebake {

/// A healthy EL image in memory, to be broken in one way at a time. The commands reach it as they do a disk.
struct Oven : Desk {
    static constexpr const char* release = "6.12.0-55.el10.x86_64";
    static constexpr const char* enforcing =
        "{components: [worker, flannel], firewall: {mode: enforce, networks: {admin: anywhere, nodes: 10.0.0.0/8}}}";
    /// A profile's text. With none, the profile is the manifest's, or the detected one.
    using Text = std::optional<std::string>;

    MemoryGuest guest;
    int published = 0;
    Workshop workshop = memory_workshop(guest, published);
    Request request{.packages = {.image_repositories = false, .offline = true}, .boot_choice = BootChoice::none};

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

    /// `relations` are lines of the spec file of its one package.
    void installs(const std::string& relations) {
        give_rpm_database(guest, {{.name = "nftables", .relations = relations, .arch = "x86_64"}});
    }

    /// Makes it a system of Debian's family, with these paragraphs in dpkg's database beside that of nftables.
    void becomes_debian(const std::string& paragraphs) {
        guest.remove({"/usr/lib/sysimage"_guest});
        guest.file("/var/lib/dpkg/status",
                   "Package: nftables\nVersion: 1\nArchitecture: amd64\nStatus: install ok installed\n" + paragraphs);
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
        (void)run_program({"/sbin/depmod", "-b", scratch.path() / "host", name});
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

    const Request& request_for(const Text& text) {
        request.goal.choice.profile = text ? write("node.yaml", *text).string() : "";
        return request;
    }

    static Result succeeded(Result result) {
        if (result.failure) throw Error(*result.failure);
        return result;
    }

    Result preview(const Text& text = "") { return succeeded(imagebake::preview(request_for(text), workshop, run)); }
    Plan plan(const Text& text = "") { return preview(text).plan; }
    Result bake(const Text& text = "") { return succeeded(imagebake::bake(request_for(text), workshop, run)); }
    Findings check(const Text& text = std::nullopt) {
        return succeeded(examine({}, request_for(text).goal, false, workshop, run)).checks;
    }

    Goal goal(const Survey& survey, const Text& text) {
        return choose_goal(Purpose::preview, request_for(text).goal, request.packages, survey, workshop.shipped, run);
    }

    /// What the planner would ask the sources of packages for.
    PackageNeeds needs(const Text& text = "") {
        MountedDisk disk(guest, run, survey_image(guest, scratch));
        const auto chosen = goal(disk.survey, text);
        return make_draft(disk, chosen, known_answers(chosen, disk.survey)).needed;
    }

    std::string refusal(const Text& text = "") {
        return error_of([&] { return plan(text); });
    }
    std::string warnings(const std::string& text) {
        return join(texts(preview(text).warnings, [](const Problem& problem) { return describe(problem); }));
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
