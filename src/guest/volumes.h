#pragma once

#include "core/reader.h"

namespace imagebake {

/// A partition, logical volume or whole disk, as blkid describes it.
struct Volume {
    std::string device;  // in the appliance
    std::string type{};
    std::string uuid{};
    std::string label{};
    std::string partition_uuid{};
    std::string partition_label{};
};
/// Takes the output of `blkid -o export`.
[[nodiscard]] std::vector<Volume> parse_volumes(std::string_view text);

/// The volume that fstab means by `source`, or null.
[[nodiscard]] const Volume* find_volume(const std::vector<Volume>& volumes, const std::string& source);

}  // namespace imagebake
