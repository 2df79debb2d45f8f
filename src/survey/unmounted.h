#pragma once

#include "guest/guest.h"
#include "system/mounts.h"

namespace imagebake {

/// The entries of fstab that a node will mount and a bake does not. What is written beneath them would lie hidden.
class Unmounted {
public:
    Unmounted(const GuestReader& image, const std::vector<Filesystem>& mounted);

    [[nodiscard]] const MountTable& entries() const { return entries_; }
    /// The entry beneath which a resolved path lies; null if there is none. Nothing hides a mount point itself.
    [[nodiscard]] const MountEntry* hiding(const GuestPath& path) const;

private:
    MountTable entries_;
    std::vector<Filesystem> mounted_;
};

}  // namespace imagebake
