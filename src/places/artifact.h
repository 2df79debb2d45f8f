#pragma once

#include "disk/format.h"

namespace imagebake {

/// A disk in one place and format.
struct Artifact {
    std::string address{};  // as the user has spelled it
    DiskFormat format = DiskFormat::raw;
    std::uint64_t size = 0;
    std::string sha256{};  // if it was asked for
};

}  // namespace imagebake
