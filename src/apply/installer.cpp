#include "apply/installer.h"

#include <fmt/core.h>

#include "apply/boot_files.h"
#include "guest/preserved.h"
#include "packages/package_manager.h"
#include "plan/boot_settings.h"

namespace imagebake {
namespace {

/// kernel-install names an entry after the machine's ID. With none it would draw one, and miss the vendor's entries.
std::string id_for_entries(const Kernel& current) {
    constexpr std::size_t length = 32;
    const auto id = entry_file(current).value_or(GuestPath()).name().substr(0, length);
    const bool is_id = id.size() == length && id.find_first_not_of("0123456789abcdef") == std::string::npos;
    return is_id && id != std::string(length, '0') ? id : std::string(length, 'f');
}

/// What a removed kernel's own scripts leave, because it was made under another ID or after the package came.
std::vector<GuestPath> remains_of(const GuestReader& guest, const Kernel& kernel) {
    std::vector<GuestPath> paths{kernel.release.module_directory(), GuestPath("/boot/vmlinuz-" + kernel.release.str())};
    if (const auto entry = entry_file(kernel)) paths.push_back(*entry);
    for (const auto& file : kernel.initramfs) {
        if (has(file.name(), kernel.release.str())) paths.push_back(file);
    }
    std::erase_if(paths, [&](const GuestPath& path) { return !guest.lstat(path); });
    for (auto& path : paths) path = guest.resolve_parent(path);
    return paths;
}

}  // namespace

void run_transaction(Guest& guest, const Survey& survey, const Transaction& transaction, BootChange& boot,
                     std::chrono::seconds limit, Run& run) {
    const auto& manager = package_manager(survey.database.format);
    GuestScript script{.tool = manager.program(),
                       .job = transaction.installs.empty() ? "change the packages" : "install the packages",
                       .text = manager.install_script(guest, transaction)};
    for (std::size_t i = 0; i < transaction.installs.size(); ++i) {
        const auto& file = transaction.installs[i].file;
        script.inputs.emplace(manager.file_name(i), Content(file, 0, fs::file_size(file), ""));
    }
    defer_boot_files(guest, script);
    std::map<Unit, std::uint64_t> counts;
    script.on_line = [&](const std::string& line) {
        if (const auto unit = manager.counted_by(line, transaction))
            run.progress(++counts[*unit], transaction.installs.size(), *unit);
    };

    auto temporary = manager.files_while_installing();
    const auto* current = default_kernel(survey.kernels);
    if (transaction.new_kernel) script.kernels.push_back(*transaction.new_kernel);
    if (current != nullptr) script.kernels.push_back(current->release);
    for (const auto& kernel : survey.kernels) script.kernels.push_back(kernel.release);
    if (transaction.changes_kernels() && current != nullptr && boot_style(guest) == BootStyle::entries) {
        script.environment["MACHINE_ID"] = id_for_entries(*current);
        // Without this file a new entry would get the appliance's arguments.
        const GuestPath arguments(next_arguments_file);
        if (!guest.stat(arguments.parent())) guest.put({Entry::directory(guest.resolve(arguments.parent()))});
        temporary.push_back(Entry::file(arguments, join(entry_arguments(guest, *current), " ") + "\n"));
    }

    std::vector paths{"/etc/machine-id"_guest,
                      "/var/lib/dbus/machine-id"_guest,
                      "/var/lib/systemd/random-seed"_guest,
                      "/etc/resolv.conf"_guest,
                      "/.autorelabel"_guest,
                      "/var/log/alternatives.log"_guest};
    // An upgrade of sshd makes the host keys that a cloud image leaves to each instance.
    for (const auto* kind : {"rsa", "ecdsa", "ed25519"}) {
        const auto key = fmt::format("/etc/ssh/ssh_host_{}_key", kind);
        if (guest.stat("/usr/sbin/sshd"_guest)) append(paths, {GuestPath(key), GuestPath(key + ".pub")});
    }
    for (auto& entry : temporary) {
        entry.path = guest.resolve_parent(entry.path);
        paths.push_back(entry.path);
    }
    const Preserved preserved(guest, paths);
    guest.put(temporary);
    const auto output = run_script(guest, script, limit);
    preserved.restore();

    for (const auto& kernel : survey.kernels) {
        if (contains(transaction.removed_kernels, kernel.release)) guest.remove(remains_of(guest, kernel));
    }
    add_deferred(guest, output, boot);
}

}  // namespace imagebake
