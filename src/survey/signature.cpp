#include "survey/signature.h"

namespace imagebake {

bool has_signature(const GuestReader& guest, const Kernel& kernel) {
    const auto head = guest.head(GuestPath("/boot/vmlinuz-" + kernel.release.str()), 4 * kib);
    const auto number_at = [&](std::size_t offset) {
        std::size_t number = 0;
        for (std::size_t byte = 4; byte > 0 && offset + 4 <= head.size(); --byte)
            number = number * 256 + static_cast<unsigned char>(head[offset + byte - 1]);
        return number;
    };
    // The places in a PE32+ file: the offset of its header, and in that the size of its certificate table.
    constexpr std::size_t header_offset = 0x3c;
    constexpr std::size_t certificates_size = 172;
    constexpr std::size_t header_mark = 0x4550;
    const auto header = number_at(header_offset);
    return head.starts_with("MZ") && number_at(header) == header_mark && number_at(header + certificates_size) > 0;
}

}  // namespace imagebake
