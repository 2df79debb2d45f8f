#include "guest/hatch.h"

#include <fcntl.h>

#include "core/interrupt.h"
#include "guest/appliance.h"
#include "host/bytes.h"

namespace imagebake {

Hatch::Hatch(Appliance& appliance, Run& run)
    : appliance_(appliance), run_(run), disk_(appliance.hatch_file(), O_RDWR) {}

void Hatch::fill(const std::string& path, const Content& content) {
    forget();
    for (std::uint64_t start = 0; start < content.size(); start += size) {
        run_.progress(start, content.size(), Unit::bytes);
        const auto count = std::min(size, content.size() - start);
        for (std::uint64_t at = 0; at < count; at += mib) {
            stop_if_requested();
            const auto piece = content.read_at(start + at, mib);
            if (piece.size() != std::min(mib, count - at))
                throw host_failure("a file became shorter while it was read");
            disk_.write_at(at, piece);
        }
        // Direct I/O takes whole blocks. The file is cut to its length afterwards.
        appliance_.helper({"take_from_hatch", path, std::to_string(start), std::to_string(round_up(count, 4 * kib)),
                           std::to_string(start + count)});
    }
}

std::string Hatch::read(const std::string& path, std::uint64_t offset, std::size_t count) {
    if (path != held_path_ || offset < held_offset_ || offset + count > held_offset_ + size) {
        forget();
        held_offset_ = offset / mib * mib;
        appliance_.helper({"put_in_hatch", path, std::to_string(held_offset_), std::to_string(size)});
        held_path_ = path;
    }
    return disk_.read_at(offset - held_offset_, count);
}

}  // namespace imagebake
