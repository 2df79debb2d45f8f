#pragma once

#include "core/reader.h"

namespace imagebake {

/// A line of fstab that names a filesystem on a disk.
struct FstabLine {
    std::string source;
    GuestPath mount_point;
    std::string type;
    Strings options;
    std::string where;
};
/// Parents before children. Swap, network and virtual filesystems are left out. This is the libmount adapter.
[[nodiscard]] std::vector<FstabLine> read_fstab(const GuestReader& guest);

}  // namespace imagebake
