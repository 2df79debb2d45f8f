#include "disk/damage.h"

#include <fcntl.h>
#include <fmt/core.h>

#include "core/error.h"
#include "core/process.h"

namespace imagebake {
namespace {

/// A partition table knows how long the disk should be.
void refuse_short_raw(const HostFile& disk, const std::string& name) {
    const auto head = disk.read_at(0, 1024);
    const auto little_endian = [&](std::size_t offset, std::size_t size) {
        std::uint64_t value = 0;
        while (size-- > 0) value = value << 8U | static_cast<unsigned char>(head[offset + size]);
        return value;
    };
    if (head.size() < 1024) throw bad_input(name + " is truncated: it is too short to be a disk", fetch_again);
    std::uint64_t sectors = 0;
    if (head.substr(512, 8) == "EFI PART") {
        sectors = little_endian(512 + 48, 8);  // the last usable one
    } else if (head.substr(510, 2) == "\x55\xaa") {
        for (std::size_t entry = 446; entry < 510; entry += 16)
            sectors = std::max(sectors, little_endian(entry + 8, 4) + little_endian(entry + 12, 4));
    }
    if (sectors > disk.size() / 512) {
        throw bad_input(fmt::format("{} is truncated: it holds {}, but its partition table is for {}", name,
                                    human_size(disk.size()), human_size(sectors * 512)),
                        fetch_again);
    }
}

}  // namespace

void refuse_if_damaged(const fs::path& path, DiskFormat format, const std::string& name) {
    if (format == DiskFormat::raw) {
        refuse_short_raw(HostFile(path, O_RDONLY), name);
        return;
    }
    constexpr int only_leaks = 3;
    const auto result = run({"qemu-img", "check", "-q", "-f", name_of(format), path}, std::chrono::minutes(10));
    if (result.status == 0 || result.status == only_leaks) return;
    throw bad_input(fmt::format("{} is a corrupt or truncated {}: {}", name, name_of(format),
                                trim(result.err.substr(0, result.err.find('\n')))),
                    fetch_again);
}

}  // namespace imagebake
