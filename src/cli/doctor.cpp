#include "cli/doctor.h"

#include <fmt/core.h>
#include <unistd.h>

#include "core/interrupt.h"
#include "core/process.h"
#include "disk/qemu_img.h"
#include "guest/appliance.h"
#include "guest/host_support.h"
#include "host/locations.h"
#include "vm/firmware.h"

namespace imagebake {
namespace {

std::string install(const std::string& packages) { return "sudo apt-get install " + packages; }
std::string qemu_package(Arch arch) { return arch == Arch::x86_64 ? "qemu-system-x86" : "qemu-system-arm"; }
std::string firmware_package(Arch arch) { return arch == Arch::x86_64 ? "ovmf" : "qemu-efi-aarch64"; }

Finding examine_programs() {
    Strings faults;
    Strings packages;
    const std::vector<Halves> needed{{"qemu-system-" + name_of(host_arch), qemu_package(host_arch)},
                                     {"qemu-img", "qemu-utils"},
                                     {"supermin", "supermin"},
                                     {"gpgv", "gpgv"},
                                     {"diff", "diffutils"}};
    for (const auto& [program, package] : needed) {
        if (find_program(program)) continue;
        faults.push_back(program + " is not installed");
        packages.push_back(package);
    }
    return finding_of(faults, "qemu and the other programs are installed", install(join(packages, " ")));
}

Finding examine_kernel() {
    if (!environment("LIBGUESTFS_PATH").empty())
        return {Outcome::not_applicable, "LIBGUESTFS_PATH names the appliance"};
    std::string newest = environment("SUPERMIN_KERNEL");
    std::error_code ignored;
    for (const auto& entry : newest.empty() ? fs::directory_iterator("/boot", ignored) : fs::directory_iterator()) {
        if (entry.path().filename().string().starts_with("vmlinuz-") && version_less(newest, entry.path()))
            newest = entry.path();
    }
    if (newest.empty() || !fs::exists(newest)) {
        return {.outcome = Outcome::fail,
                .detail = "there is no kernel for the appliance",
                .remedy = install("linux-image-cloud-" + debian_name_of(host_arch)) + " (Ubuntu: linux-image-virtual)"};
    }
    if (access(newest.c_str(), R_OK) != 0)
        return {.outcome = Outcome::fail,
                .detail = "this user may not read " + newest,
                .remedy = "sudo chmod 644 " + newest};
    return {Outcome::pass, "the appliance runs " + newest};
}

Finding examine_space() {
    std::error_code error;
    const auto directory = temporary_directory();
    const auto free = fs::space(directory, error).available;
    if (error || access(directory.c_str(), W_OK) != 0)
        return {.outcome = Outcome::fail,
                .detail = directory.string() + " is not writable",
                .remedy = "export TMPDIR=/a/writable/directory"};
    const auto detail = fmt::format("{} free in {}", human_size(free), directory.string());
    if (free >= 5 * gib) return {Outcome::pass, detail};
    return {.outcome = free < gib ? Outcome::fail : Outcome::warn,
            .detail = detail + "; a bake can take several GiB",
            .remedy = "export TMPDIR=/a/larger/filesystem"};
}

Finding examine_foreign() {
    Strings faults;
    Strings remedies;
    const auto need = [&](bool present, const std::string& fault, const std::string& remedy) {
        if (!present) faults.push_back(fault);
        if (!present) remedies.push_back(remedy);
    };
    const auto arch = name_of(foreign_arch);
    need(find_emulator(foreign_arch).has_value(), "no static qemu-" + arch + " is installed",
         install("qemu-user-static"));
    need(find_program("nft").has_value(), "no nft is installed to check the ruleset of an " + arch + " image",
         install("nftables"));
    need(has_verifier(foreign_arch), "no verifier was built for " + arch,
         install("g++-" + replace_all(arch, "_", "-") + "-linux-gnu") + ", and build again");
    return finding_of(faults, arch + " images can be baked", join(remedies, "; "), Outcome::warn);
}

Finding examine_boot_test() {
    Strings packages;
    for (const auto arch : {host_arch, foreign_arch}) {
        if (!find_program("qemu-system-" + name_of(arch))) packages.push_back(qemu_package(arch));
        if (!find_firmware(arch)) packages.push_back(firmware_package(arch));
    }
    return finding_of(packages.empty() ? Strings() : Strings{"some images cannot be booted without " + join(packages)},
                      "both architectures can be booted", install(join(packages, " ")), Outcome::warn);
}

Finding examine_pulling() {
    return finding_of(find_program("skopeo") ? Strings() : Strings{"no container image can be pulled without skopeo"},
                      "container images can be pulled", install("skopeo"), Outcome::warn);
}

Finding examine_cpu(bool kvm) {
    if (host_arch != Arch::x86_64) return {Outcome::not_applicable, "this is no x86_64 host"};
    if (const auto obstacle = obstacle_to_v3(kvm))
        return {.outcome = Outcome::warn, .detail = obstacle->message, .remedy = obstacle->hint};
    return {Outcome::pass, "EL10's programs can run"};
}

Finding examine_xfs_features(const std::string& kernel) {
    if (!version_less(kernel, kernel_for_el10)) return {Outcome::pass, "the XFS of EL10's images can be mounted"};
    return {.outcome = Outcome::warn,
            .detail = fmt::format("kernel {} cannot mount an XFS with parent pointers or exchange-range, which EL10's "
                                  "images may have; that takes {}",
                                  kernel, kernel_for_el10),
            .remedy = fmt::format("install a newer kernel; {}", newer_kernel_remedy)};
}

/// What only a running appliance can tell.
Findings examine_appliance(Accelerator accelerator, Run& run) {
    const Step step(run, "Start the appliance");
    const auto& scratch = run.scratch();
    const auto disk = scratch.fresh("empty.raw");
    write_file(disk, std::string(mib, '\0'));
    Appliance appliance(make_overlay(disk, DiskFormat::raw, mib, scratch), scratch, accelerator);
    const auto abilities = words(appliance.helper({"list_abilities"}));
    Findings findings{
        {.outcome = Outcome::pass,
         .detail = "it starts, with kernel " + abilities.at(0),
         .remedy = "",
         .check = "appliance"},
        {.outcome = Outcome::pass, .detail = "it works", .remedy = "", .check = "kvm"},
        {.outcome = Outcome::pass, .detail = "XFS can be mounted and grown", .remedy = "", .check = "xfs"},
        examine_cpu(appliance.uses_kvm())};
    if (accelerator == Accelerator::tcg) {
        findings[1] = {.outcome = Outcome::not_applicable,
                       .detail = "it was not tried, since emulation was asked for",
                       .remedy = "",
                       .check = "kvm"};
    } else if (!appliance.uses_kvm()) {
        const auto obstacle = obstacle_to_kvm().value_or(Problem{});
        findings[1] = {.outcome = Outcome::warn,
                       .detail = "guests are emulated, which is slower, because " + obstacle.message,
                       .remedy = obstacle.hint,
                       .check = "kvm"};
    }
    if (!contains(abilities, "xfs_growfs"))
        findings[2] = {.outcome = Outcome::warn,
                       .detail = "XFS cannot be grown",
                       .remedy = install("libguestfs-xfs"),
                       .check = "xfs"};
    if (!contains(abilities, "xfs"))
        findings[2] = {.outcome = Outcome::fail,
                       .detail = "the appliance's kernel has no XFS, which EL images use",
                       .remedy = install("linux-image-" + debian_name_of(host_arch)),
                       .check = "xfs"};
    findings[3].check = "cpu";
    findings.push_back(examine_xfs_features(abilities.at(0)));
    findings.back().check = "xfs-el10";
    return findings;
}

}  // namespace

Findings examine_host(Accelerator accelerator, Run& run) {
    Findings findings;
    for (const auto& [name, examine] : {std::pair{"programs", &examine_programs},
                                        {"kernel", &examine_kernel},
                                        {"space", &examine_space},
                                        {"foreign", &examine_foreign},
                                        {"boot-test", &examine_boot_test},
                                        {"images", &examine_pulling}}) {
        findings.push_back(examine());
        findings.back().check = name;
    }
    try {
        if (failed_checks(findings).empty()) append(findings, examine_appliance(accelerator, run));
    } catch (const Error& error) {
        stop_if_requested();
        const auto remedy = error.hint().empty() ? "libguestfs-test-tool shows more" : error.hint();
        findings.push_back({Outcome::fail, error.message(), remedy, "appliance"});
    }
    return findings;
}

}  // namespace imagebake
