#pragma once

#include "core/host_file.h"

namespace imagebake {

enum class Zeros {
    hashed,    // as by sha256sum
    left_out,  // the file's size, and each block that is not all zeros with its offset
};

/// The SHA-256 of a large file, whose holes are not read. It depends on the bytes alone, and not on where the holes
/// are. `advance` is told of each count of bytes that is done.
[[nodiscard]] std::string hash_disk(const HostFile& file, Zeros zeros,
                                    const std::function<void(std::uint64_t)>& advance);

}  // namespace imagebake
