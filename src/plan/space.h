#pragma once

#include "kubernetes/store.h"
#include "packages/transaction.h"
#include "plan/edit.h"
#include "system/kernels.h"

namespace imagebake {

/// What a bake will take of one filesystem. It is an estimate from above.
struct SpaceNeed {
    Filesystem filesystem;
    std::uint64_t bytes = 0;
    std::uint64_t inodes = 0;

    [[nodiscard]] bool fits() const { return bytes <= filesystem.free_bytes && inodes <= filesystem.free_inodes; }
};

/// The sizes of what a kernel has in /boot, in bytes.
struct BootSizes {
    std::uint64_t initramfs = 0;  // the image's largest
    std::uint64_t kernel = 0;     // the same, with its System.map
    std::uint64_t freed = 0;      // by the kernels that go, which go first
};
[[nodiscard]] BootSizes boot_sizes(const GuestReader& image, const std::vector<Kernel>& kernels,
                                   const Transaction& packages);

/// What containerd's store gains, and where that is.
struct StoreGrowth {
    GuestPath place{};
    std::vector<Blob> blobs{};
};

/// One entry for each filesystem that is written to. `rebuilt` counts the initramfs that are made anew beside those.
[[nodiscard]] std::vector<SpaceNeed> space_needed(const std::vector<Filesystem>& filesystems,
                                                  const std::vector<Edit>& edits, const Transaction& packages,
                                                  const BootSizes& sizes, std::size_t rebuilt,
                                                  const StoreGrowth& store = {});
void require_space(const std::vector<SpaceNeed>& needs);

}  // namespace imagebake
