#include "host/disk_hash.h"

#include "core/interrupt.h"
#include "core/text.h"
#include "host/bytes.h"
#include "host/digest.h"

namespace imagebake {

std::string hash_disk(const HostFile& file, Zeros zeros, const std::function<void(std::uint64_t)>& advance) {
    constexpr auto block_size = 64 * kib;
    const std::string hole(block_size, '\0');
    const auto size = file.size();
    const auto extents = file.data_extents();
    auto extent = extents.begin();
    Hasher hasher;
    if (zeros == Zeros::left_out) hasher.add(std::to_string(size) + "\n");
    for (std::uint64_t offset = 0; offset < size; offset += block_size) {
        stop_if_requested();
        const auto count = std::min(block_size, size - offset);
        while (extent != extents.end() && extent->offset + extent->size <= offset) ++extent;
        const bool is_hole = extent == extents.end() || extent->offset >= offset + count;
        const auto block = is_hole ? "" : file.read_at(offset, count);
        if (zeros == Zeros::hashed) {
            hasher.add(is_hole ? std::string_view(hole).substr(0, count) : std::string_view(block));
        } else if (!is_hole && !is_all_zero(block)) {
            hasher.add(std::to_string(offset) + "\n");
            hasher.add(block);
        }
        advance(count);
    }
    return hasher.hex();
}

}  // namespace imagebake
