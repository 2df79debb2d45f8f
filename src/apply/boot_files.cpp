#include "apply/boot_files.h"

#include <fmt/core.h>

#include "host/embedded.h"
#include "plan/boot_settings.h"

namespace imagebake {
namespace {

/// Starts each line that defer.sh writes.
constexpr const char* deferred_mark = "imagebake-deferred";

std::string initramfs_command(InitramfsBuilder builder, const Kernel& kernel) {
    const auto& release = kernel.release.str();
    if (builder == InitramfsBuilder::initramfs_tools) return "update-initramfs -c -k " + shell_quote(release);
    GuestPath file("/boot/initramfs-" + release + ".img");
    for (const auto& named : kernel.initramfs) {
        if (has(named.name(), release)) file = named;
    }
    return fmt::format("dracut --force --kver {} {}", shell_quote(release), shell_quote(file.str()));
}

}  // namespace

void defer_boot_files(const GuestReader& guest, GuestScript& script) {
    const auto count = script.inputs.size();
    const Content stand_by{std::string(embedded::defer_boot_files)};
    if (initramfs_builder(guest) == InitramfsBuilder::initramfs_tools)
        script.inputs.emplace("update-initramfs", stand_by);
    if (boot_style(guest) == BootStyle::menu) script.inputs.emplace("update-grub", stand_by);
    if (script.inputs.size() == count) return;
    script.text = fmt::format("PATH=$PWD:$PATH\n: >deferred\n{}\necho\ncat deferred", script.text);
}

void add_deferred(const GuestReader& guest, const std::string& output, BootChange& change) {
    const auto kernels = find_kernels(guest);
    for (const auto& line : lines(output)) {
        const auto fields = words(line);
        if (fields.size() != 3 || fields[0] != deferred_mark) continue;
        const auto& action = fields[1];
        const auto& which = fields[2];
        if (action == "menu") change.menu = true;
        for (const auto& kernel : kernels) {
            const bool is_meant =
                which == "all" || which == kernel.release.str() || (which == "newest" && &kernel == &kernels.front());
            const bool has_one = guest.stat(GuestPath("/boot/initrd.img-" + kernel.release.str())).has_value();
            if (is_meant && (action == "create" || (action == "update" && has_one)))
                change.initramfs.insert(kernel.release);
        }
    }
}

void rebuild_boot_files(Guest& guest, const BootChange& change, std::chrono::seconds limit, Run& run) {
    const auto builder = initramfs_builder(guest);
    for (const auto& kernel : find_kernels(guest)) {
        if (!builder || !change.initramfs.contains(kernel.release)) continue;
        const Step step(run, "Build the initramfs of " + kernel.release.str());
        const auto command = initramfs_command(*builder, kernel);
        run_script(guest, {.tool = words(command)[0], .job = "build an initramfs", .text = command}, limit);
    }
    if (!change.menu) return;
    const Step step(run, "Write the boot menu");
    // os-prober would find the appliance, and give it an entry.
    run_script(guest,
               {.tool = "update-grub",
                .job = "write the boot menu",
                .text = "printf '#!/bin/sh\\n' >os-prober\nchmod +x os-prober\nPATH=$PWD:$PATH update-grub"},
               limit);
}

}  // namespace imagebake
