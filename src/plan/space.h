#pragma once

#include "packages/package.h"
#include "plan/edit.h"

namespace imagebake {

/// What a bake will take of one filesystem. An estimate from above: replaced files are not counted as freed.
struct SpaceNeed {
    Filesystem filesystem;
    std::uint64_t bytes = 0;
    std::uint64_t inodes = 0;

    [[nodiscard]] bool fits() const { return bytes <= filesystem.free_bytes && inodes <= filesystem.free_inodes; }
};

/// One entry for each filesystem that is written to. `initramfs_size` is that of the image's largest.
[[nodiscard]] std::vector<SpaceNeed> space_needed(const std::vector<Filesystem>& filesystems,
                                                  const std::vector<Edit>& edits, const Transaction& packages,
                                                  std::uint64_t initramfs_size);
void require_space(const std::vector<SpaceNeed>& needs);

}  // namespace imagebake
