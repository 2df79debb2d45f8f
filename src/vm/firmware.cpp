#include "vm/firmware.h"

#include <fmt/core.h>

#include <map>

#include "core/host_file.h"
#include "core/json.h"
#include "host/log.h"

namespace imagebake {
namespace {

bool suits(const Json& descriptor, Arch arch) {
    const auto runs_on_our_machine = [&](const Json& target) {
        const auto machines = join(target.at("machines").get<Strings>());
        return target.at("architecture") == name_of(arch) && (has(machines, "q35") || has(machines, "virt"));
    };
    const auto& targets = descriptor.at("targets");
    const auto features = descriptor.at("features").get<Strings>();
    const auto& mapping = descriptor.at("mapping");
    // Debian 12 describes a firmware for aarch64 that it does not ship.
    const auto is_there = [&](const char* part) {
        return fs::exists(mapping.at(part).at("filename").get<std::string>());
    };
    return contains(descriptor.at("interface-types").get<Strings>(), "uefi") &&
           std::any_of(targets.begin(), targets.end(), runs_on_our_machine) && !contains(features, "requires-smm") &&
           !contains(features, "enrolled-keys") && mapping.contains("nvram-template") && is_there("executable") &&
           is_there("nvram-template");
}

Strings arguments_for(const Json& mapping) {
    const auto drive = [&](const char* part, const char* access) {
        const auto& file = mapping.at(part);
        return fmt::format("if=pflash,format={},{},file={}", file.at("format").get<std::string>(), access,
                           qemu_path(file.at("filename")));
    };
    return {"-drive", drive("executable", "readonly=on"), "-drive", drive("nvram-template", "snapshot=on")};
}

}  // namespace

std::optional<Strings> find_firmware(Arch arch) {
    // The first by name wins, and a file under /etc hides its namesake.
    std::map<fs::path, fs::path> descriptors;
    for (const auto* directory : {"/etc/qemu/firmware", "/usr/share/qemu/firmware"}) {
        std::error_code ignored;
        for (const auto& file : fs::directory_iterator(directory, ignored))
            descriptors.emplace(file.path().filename(), file);
    }
    for (const auto& [name, file] : descriptors) {
        try {
            const auto descriptor = parse_json(read_file(file).value_or(""));
            if (suits(descriptor, arch)) return arguments_for(descriptor.at("mapping"));
        } catch (const Json::exception&) {
            log::debug(file.string() + " describes no firmware");
        }
    }
    return std::nullopt;
}

Firmware choose_firmware(Arch arch, BootModes modes, FirmwareChoice choice) {
    const bool x86 = arch == Arch::x86_64;
    if (!x86 && choice == FirmwareChoice::bios)
        throw bad_input("an aarch64 image boots only by UEFI", "leave out --firmware");
    const auto uefi = find_firmware(arch);
    const bool by_bios = choice == FirmwareChoice::automatic ? x86 && (!modes.uefi || (!uefi && modes.bios))
                                                             : choice == FirmwareChoice::bios;
    if (by_bios) return {};
    if (!uefi)
        throw host_failure("a boot test of this image needs UEFI firmware",
                           x86 ? "sudo apt-get install ovmf" : "sudo apt-get install qemu-efi-aarch64");
    return {.qemu_arguments = *uefi};
}

}  // namespace imagebake
