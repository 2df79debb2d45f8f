#pragma once

#include "core/host_file.h"

namespace imagebake {

/// What Packer tells a shell-local step about itself. Either may be empty outside Packer.
struct PackerRun {
    std::string uuid;
    std::string build;
};

/// The disk that this run's and this build's entry lists in a manifest of Packer's `manifest` post-processor.
/// `name` is the manifest's, for messages. Relative names start from the working directory, as Packer's do.
[[nodiscard]] fs::path disk_in_packer_manifest(std::string_view text, const std::string& name, const PackerRun& run);

}  // namespace imagebake
