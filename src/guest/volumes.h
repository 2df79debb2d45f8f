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
    Strings aliases{};  // the links that udev makes for a logical volume or an array
};
/// Takes the output of `blkid -o export`, followed by lines of the form "ALIAS=DEVICE LINK".
[[nodiscard]] std::vector<Volume> parse_volumes(std::string_view text);

/// The volume that fstab means by `source`, or null. A name that comes from the hardware, such as one under
/// /dev/disk/by-path, is known only if `root_source` names a partition of the same disk.
[[nodiscard]] const Volume* find_volume(const std::vector<Volume>& volumes, const std::string& source,
                                        const std::string& root_source = "");

}  // namespace imagebake
