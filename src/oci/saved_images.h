#pragma once

#include "core/arch.h"
#include "host/scratch.h"
#include "oci/container_image.h"

namespace imagebake {

/// The images in an OCI or docker-save archive, compressed or not, with their contents. `name` chooses one, or is
/// given to the only one; without it they keep the names that the archive has for them.
[[nodiscard]] std::vector<ContainerImage> read_saved_images(const fs::path& archive,
                                                            const std::optional<ImageReference>& name, Arch arch,
                                                            const Scratch& scratch);

}  // namespace imagebake
