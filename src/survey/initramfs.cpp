#include "survey/initramfs.h"

#include <fcntl.h>

#include "core/interrupt.h"
#include "guest/guest.h"
#include "host/archive.h"

namespace imagebake {
namespace {

bool is_disk_driver(const std::string& path) {
    const Strings directories{"ata", "block", "md",     "message",        "mmc",        "nvme",
                              "hv",  "scsi",  "virtio", "pci/controller", "usb/storage"};
    return std::any_of(directories.begin(), directories.end(),
                       [&](const auto& directory) { return has(path, "/kernel/drivers/" + directory + "/"); });
}

/// The next byte that is not padding, or the end of the file.
std::uint64_t skip_zeros(const HostFile& file, std::uint64_t offset) {
    for (auto piece = file.read_at(offset, 64 * kib); !piece.empty(); piece = file.read_at(offset, 64 * kib)) {
        if (const auto at = piece.find_first_not_of('\0'); at != std::string::npos) return offset + at;
        offset += piece.size();
    }
    return offset;
}

/// The image's file of which the current member is a copy, if that copy names one machine.
std::optional<GuestPath> identity_in(ArchiveReader& archive, const ArchiveMember& member) {
    if (member.info.type != FileType::file || member.info.size == 0 || !has(member.name, "etc/")) return std::nullopt;
    const GuestPath path(member.name);
    const auto text = [&] { return "\n" + archive.head(4 * kib); };
    if (path.name() == "initiatorname.iscsi" && has(text(), "\nInitiatorName="))
        return "/etc/iscsi/initiatorname.iscsi"_guest;
    if (path == "/etc/machine-id"_guest && trim(text()).size() == 32) return path;
    if (path == "/etc/nvme/hostnqn"_guest || path == "/etc/nvme/hostid"_guest) return path;
    return std::nullopt;
}

}  // namespace

/// An initramfs is some plain cpio archives, with microcode or modules, and then a compressed one.
void InitramfsReader::scan(const fs::path& path, Listing& listing) {
    constexpr int most_members = 200000;
    constexpr auto most_bytes = 4 * gib;
    const HostFile file(path, O_RDONLY);
    int members = 0;
    std::uint64_t bytes = 0;
    for (auto offset = skip_zeros(file, 0); offset < file.size();) {
        ArchiveReader archive(path, ArchiveReader::Kind::cpio, offset);
        while (const auto member = archive.next()) {
            stop_if_requested();
            if (++members > most_members || (bytes += member->info.size) > most_bytes)
                throw bad_input("it holds more than the limit of 200,000 files or 4 GiB");
            if (member->name.size() < 500 && glob_matches("*lib/modules/*.ko*", member->name))
                listing.modules.push_back(member->name);
            if (const auto original = identity_in(archive, *member)) listing.identity.insert(*original);
        }
        if (archive.is_compressed()) return;
        offset = skip_zeros(file, offset + archive.position());
    }
}

const InitramfsReader::Listing& InitramfsReader::list(const GuestPath& file) {
    const auto [slot, is_new] = files_.try_emplace(guest_.resolve(file));
    auto& listing = slot->second;
    if (!is_new) return listing;
    const auto copy = scratch_.fresh("initramfs");
    try {
        if (copy_out(guest_, file, copy, gib)) scan(copy, listing);
    } catch (const Error& error) {
        if (error.status() != ExitStatus::bad_input) throw;
        listing.trouble = replace_all(error.message(), copy.string(), file.str());
    }
    fs::remove(copy);
    return listing;
}

Initramfs InitramfsReader::read(const Kernel& kernel) {
    Initramfs initramfs;
    for (const auto& file : kernel.initramfs) {
        const auto& listing = list(file);
        if (!listing.trouble.empty()) initramfs.trouble = listing.trouble;
        initramfs.identity.insert(listing.identity.begin(), listing.identity.end());
        for (const auto& path : listing.modules) {
            if (!has(path, "lib/modules/" + kernel.release.str() + "/")) continue;
            initramfs.modules.insert(ModuleName::of_file(path));
            if (is_disk_driver(path)) initramfs.disk_drivers.insert(ModuleName::of_file(path));
        }
    }
    return initramfs;
}

std::optional<InitramfsBuilder> initramfs_builder(const GuestReader& guest) {
    if (guest.stat("/usr/sbin/mkinitramfs"_guest)) return InitramfsBuilder::initramfs_tools;
    if (guest.stat("/usr/bin/dracut"_guest)) return InitramfsBuilder::dracut;
    return std::nullopt;
}

bool has_early_driver(const Kernel& kernel, const ModuleIndex& index, InitramfsReader& reader,
                      const ModuleName& driver) {
    if (index.built_in.contains(driver)) return true;
    const auto files = index.files.find(driver);
    if (files == index.files.end()) return false;
    const auto present = reader.read(kernel).modules;
    return std::all_of(files->second.begin(), files->second.end(),
                       [&](const std::string& file) { return present.contains(ModuleName::of_file(file)); });
}

}  // namespace imagebake
