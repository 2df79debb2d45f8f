#include "survey/system.h"

#include "core/error.h"
#include "core/layout.h"
#include "packages/package_manager.h"

namespace imagebake {
std::string System::pretty_name() const {
    const auto pretty = value_of(os_release, "PRETTY_NAME");
    return pretty.empty() ? value_of(os_release, "ID") + " " + value_of(os_release, "VERSION_ID") : pretty;
}

bool System::has_package(const std::string& spec) const { return installed->find_installed(spec) == Match::named; }

Settings read_os_release(const GuestReader& guest) {
    auto text = guest.read("/etc/os-release"_guest, mib);
    if (!text) text = guest.read("/usr/lib/os-release"_guest, mib);
    if (!text) throw bad_input("the image has no os-release file, so its distribution is unknown");
    return parse_assignments(*text);
}

Arch read_arch(const GuestReader& guest) {
    for (const auto* program : {"/bin/sh", "/usr/lib/systemd/systemd", "/usr/bin/env"}) {
        const auto header = guest.head(GuestPath(program), 20);
        if (header.size() < 20 || !header.starts_with("\177ELF")) continue;
        if (header.substr(18) == std::string_view("\x3e\0", 2)) return Arch::x86_64;
        if (header.substr(18) == std::string_view("\xb7\0", 2)) return Arch::aarch64;
        throw bad_input("the image is for neither x86_64 nor aarch64");
    }
    throw bad_input("the image has no shell, so it is no system that can be baked");
}

bool has_uefi_loader(const GuestReader& guest, Arch arch) {
    for (const auto* esp : {"/boot/efi", "/efi", "/boot"}) {
        for (const auto& vendor : guest.list(GuestPath(esp) / "EFI")) {
            for (const auto& file : guest.list(vendor)) {
                if (lower(file.name()).ends_with(arch == Arch::x86_64 ? "x64.efi" : "aa64.efi")) return true;
            }
        }
    }
    return false;
}

System read_system(const GuestReader& guest, const Scratch& scratch) {
    System system;
    system.os_release = read_os_release(guest);
    system.arch = read_arch(guest);
    const auto database = copy_package_database(guest, system.arch, scratch);
    if (!database) {
        throw bad_input("unsupported distribution: " + value_of(system.os_release, "PRETTY_NAME") +
                            " has neither a dpkg nor an SQLite rpm database",
                        "'imagebake profiles' lists what is supported");
    }
    system.database = *database;
    system.installed = std::make_shared<Catalogue>(system.database);
    system.packages = system.installed->installed();
    system.sources = system.installed->sources();
    system.kernels = find_kernels(guest);
    if (system.kernels.size() > 64) throw bad_input("the image has more kernels than the limit of 64");
    for (const auto& kernel : system.kernels)
        system.module_indexes.emplace(kernel.release, read_module_index(guest, kernel.release, scratch));
    if (const auto text = guest.read(GuestPath(layout::manifest), 64 * mib)) system.manifest = Manifest::parse(*text);
    return system;
}

}  // namespace imagebake
