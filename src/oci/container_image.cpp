#include "oci/container_image.h"

namespace imagebake {

std::uint64_t ImageParts::size() const {
    std::uint64_t total = 0;
    for (const auto& blob : blobs) total += blob.size;
    return total;
}

void ContainerImage::set_parts(ImageParts found) {
    record.digest = found.top.digest;
    record.size = found.size();
    parts = std::move(found);
}

}  // namespace imagebake
