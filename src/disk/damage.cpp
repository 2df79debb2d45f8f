#include "disk/damage.h"

#include <fcntl.h>
#include <fmt/core.h>

#include "disk/qemu_img.h"
#include "host/bytes.h"

namespace imagebake {
namespace {

/// A partition table knows how long the disk should be.
void refuse_short_raw(const HostFile& disk, const std::string& name) {
    const auto head = disk.read_at(0, 1024);
    if (head.size() < 1024) throw bad_input(name + " is truncated: it is too short to be a disk", fetch_again);
    std::uint64_t sectors = 0;
    if (head.substr(512, 8) == "EFI PART") {
        // The last usable sector, and the backup header, which comes last of all.
        sectors = std::max(little_endian(head, 512 + 48, 8), little_endian(head, 512 + 32, 8) + 1);
    } else if (head.substr(510, 2) == "\x55\xaa") {
        for (std::size_t entry = 446; entry < 510; entry += 16)
            sectors = std::max(sectors, little_endian(head, entry + 8, 4) + little_endian(head, entry + 12, 4));
    }
    if (sectors > disk.size() / 512) {
        throw bad_input(fmt::format("{} is truncated: it holds {}, but its partition table is for {}", name,
                                    human_size(disk.size()), human_size(sectors * 512)),
                        fetch_again);
    }
}

/// Where a qcow2's tables and compressed clusters end. `qemu-img map` does not show those.
std::uint64_t end_of_qcow2_structures(const HostFile& disk) {
    constexpr std::uint64_t offset_bits = 0x00fffffffffffe00;
    constexpr std::uint64_t is_compressed = std::uint64_t{1} << 62U;
    const auto header = disk.read_at(0, 80);
    const auto cluster_bits = big_endian(header, 20, 4);
    const bool has_subclusters = big_endian(header, 4, 4) == 3 && (big_endian(header, 72, 8) & 0x10U) != 0;
    const auto top_size = big_endian(header, 36, 4) * 8;
    const auto top = disk.read_at(big_endian(header, 40, 8), top_size);
    const auto count_shift = 62 - (cluster_bits - 8);

    auto end = big_endian(header, 40, 8) + top_size;
    for (std::size_t slot = 0; slot < top.size(); slot += 8) {
        const auto place = big_endian(top, slot, 8) & offset_bits;
        if (place == 0) continue;
        end = std::max(end, place + (std::uint64_t{1} << cluster_bits));
        const auto table = disk.read_at(place, std::size_t{1} << cluster_bits);
        for (std::size_t at = 0; at < table.size(); at += has_subclusters ? 16 : 8) {
            const auto entry = big_endian(table, at, 8);
            if ((entry & is_compressed) == 0) continue;
            const auto start = entry & ((std::uint64_t{1} << count_shift) - 1);
            const auto further_sectors = (entry & (is_compressed - 1)) >> count_shift;
            end = std::max(end, (start / 512 + further_sectors) * 512 + 1);  // its last sector need not be full
        }
    }
    return end;
}

/// Where the plain data in this very file ends.
std::uint64_t end_of_data(const fs::path& path, DiskFormat format) {
    std::uint64_t end = 0;
    map_disk(path, format, [&](const Json& extent) {
        if (!extent.contains("offset") || extent.at("depth") != 0 || extent.at("data") != true) return;
        end = std::max(end, extent.at("offset").get<std::uint64_t>() + extent.at("length").get<std::uint64_t>());
    });
    return end;
}

/// `qemu-img check` misses a cut within the last cluster, and takes a lost table for a harmless leak.
void refuse_cut_cluster(const fs::path& path, DiskFormat format, const std::string& name) {
    const HostFile disk(path, O_RDONLY);
    const auto require = [&](const fs::path& file, std::uint64_t end) {
        if (end <= fs::file_size(file)) return;
        throw bad_input(fmt::format("{} is a truncated {}: at least {} are missing from its end", name, name_of(format),
                                    count_of(end - fs::file_size(file), "byte")),
                        fetch_again);
    };
    if (format == DiskFormat::qcow2) require(path, end_of_qcow2_structures(disk));
    const auto data_file = read_links(disk.read_at(0, 2 * mib), format, name).data_file;
    require(data_file.empty() ? path : path.parent_path() / data_file, end_of_data(path, format));
}

}  // namespace

void refuse_if_damaged(const fs::path& path, DiskFormat format, const std::string& name) {
    if (format == DiskFormat::raw) {
        refuse_short_raw(HostFile(path, O_RDONLY), name);
        return;
    }
    constexpr int only_leaks = 3;
    const auto result = run_program({"qemu-img", "check", "-q", "-f", name_of(format), path}, std::chrono::minutes(10));
    if (result.status == 0 || result.status == only_leaks) {
        refuse_cut_cluster(path, format, name);
        return;
    }
    throw bad_input(fmt::format("{} is a corrupt or truncated {}: {}", name, name_of(format),
                                trim(result.err.substr(0, result.err.find('\n')))),
                    fetch_again);
}

}  // namespace imagebake
