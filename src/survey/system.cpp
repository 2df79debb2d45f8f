#include "survey/system.h"

#include "core/error.h"
#include "core/layout.h"
#include "guest/guest.h"

namespace imagebake {
namespace {

PackageDatabase copy_package_database(const GuestReader& guest, Arch arch, const Scratch& scratch) {
    const auto copy = scratch.fresh("packages.db");
    const auto status = "/var/lib/dpkg/status"_guest;
    if (!guest.head(status, 1).empty() && copy_out(guest, status, copy, 64 * mib))
        return {PackageFormat::deb, arch, copy};
    for (const auto* directory : {"/usr/lib/sysimage/rpm", "/var/lib/rpm"}) {
        if (!copy_out(guest, GuestPath(directory) / "rpmdb.sqlite", copy, gib)) continue;
        copy_out(guest, GuestPath(directory) / "rpmdb.sqlite-wal", copy.string() + "-wal", gib);
        return {PackageFormat::rpm, arch, copy};
    }
    throw bad_input("unsupported distribution: " + value_of(read_os_release(guest), "PRETTY_NAME") +
                        " has neither a dpkg nor an SQLite rpm database",
                    "'imagebake profiles' lists what is supported");
}

}  // namespace

std::string System::pretty_name() const {
    const auto pretty = value_of(os_release, "PRETTY_NAME");
    return pretty.empty() ? value_of(os_release, "ID") + " " + value_of(os_release, "VERSION_ID") : pretty;
}

bool System::has_package(const std::string& spec) const {
    return std::any_of(packages.begin(), packages.end(), [&](const auto& package) { return package.answers_to(spec); });
}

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
    system.database = copy_package_database(guest, system.arch, scratch);
    const Catalogue catalogue(system.database);
    system.packages = catalogue.installed();
    system.sources = catalogue.sources();
    system.provided = catalogue.provided();
    system.kernels = find_kernels(guest);
    if (system.kernels.size() > 64) throw bad_input("the image has more kernels than the limit of 64");
    for (const auto& kernel : system.kernels)
        system.module_indexes.emplace(kernel.release, read_module_index(guest, kernel.release, scratch));
    if (const auto text = guest.read(GuestPath(layout::manifest), 64 * mib)) system.manifest = Manifest::parse(*text);
    return system;
}

}  // namespace imagebake
