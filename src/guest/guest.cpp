#include "guest/guest.h"

#include <fcntl.h>

namespace imagebake {

const Filesystem& filesystem_of(const std::vector<Filesystem>& filesystems, const GuestPath& path) {
    const auto* best = &filesystems.at(0);
    for (const auto& filesystem : filesystems) {
        if (path.is_within(filesystem.mount_point) && filesystem.mount_point.is_within(best->mount_point))
            best = &filesystem;
    }
    return *best;
}

std::string name_of(Change::Kind kind) {
    switch (kind) {
        case Change::Kind::added: return "added";
        case Change::Kind::removed: return "removed";
        case Change::Kind::changed: break;
    }
    return "changed";
}

bool copy_out(const GuestReader& guest, const GuestPath& from, const fs::path& to, std::uint64_t limit) {
    if (!guest.is(FileType::file, from)) return false;
    const HostFile file(to, O_WRONLY | O_CREAT | O_TRUNC);
    return guest.stream(from, limit, [&](std::string_view piece) { file.write(piece); });
}

}  // namespace imagebake
