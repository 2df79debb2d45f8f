#include "plan/space.h"

#include <fmt/core.h>

#include "core/error.h"

namespace imagebake {

std::vector<SpaceNeed> space_needed(const std::vector<Filesystem>& filesystems, const std::vector<Edit>& edits,
                                    const Transaction& packages, std::uint64_t initramfs_size) {
    constexpr auto block = 4 * kib;
    std::map<GuestPath, SpaceNeed> needs;
    const auto take = [&](const GuestPath& path, std::uint64_t bytes) {
        const auto& filesystem = filesystem_of(filesystems, path);
        auto& need = needs.emplace(filesystem.mount_point, SpaceNeed{filesystem}).first->second;
        need.bytes += (bytes / block + 1) * block;
        ++need.inodes;
    };
    for (const auto& edit : edits) {
        if (edit.after) take(edit.after->path, edit.after->content.size());
    }
    // Indexes give no list of files. Nearly all of a package goes to /usr, in blocks, and its record to /var.
    for (const auto& install : packages) {
        take("/usr"_guest, install.installed_size + install.installed_size / 8 + mib);
        take("/var/lib"_guest, mib);
        if (!install.rebuilds_initramfs) continue;
        // One for any machine is up to three times the size of one for a single machine, and seldom over 128 MiB.
        const auto rebuilt = std::max(initramfs_size, std::min(3 * initramfs_size, 128 * mib));
        take("/boot"_guest, rebuilt);
        take("/var/tmp"_guest, 3 * rebuilt);  // where it is put together, not yet compressed
    }
    std::vector<SpaceNeed> all;
    all.reserve(needs.size());
    for (const auto& need : needs) all.push_back(need.second);
    return all;
}

void require_space(const std::vector<SpaceNeed>& needs) {
    std::vector<Problem> problems;
    for (const auto& need : needs) {
        if (need.fits()) continue;
        const auto& filesystem = need.filesystem;
        problems.push_back(
            {need.bytes > filesystem.free_bytes
                 ? fmt::format("{} in the image has {} free, and the bake needs {}", filesystem.mount_point.str(),
                               human_size(filesystem.free_bytes), human_size(need.bytes))
                 : fmt::format("{} in the image has {} free inodes, and the bake needs {}",
                               filesystem.mount_point.str(), filesystem.free_inodes, need.inodes),
             filesystem.mount_point.is_root() ? fmt::format("enlarge it with --grow +{}G", need.bytes / gib + 1)
                                              : "free some space there; --grow enlarges only the root"});
    }
    if (!problems.empty()) throw Error(ExitStatus::unmet, problems);
}

}  // namespace imagebake
