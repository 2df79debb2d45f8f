#pragma once

#include "manifest/manifest.h"
#include "profile/library.h"

namespace imagebake {

/// The manifest of an image that any release has baked, in today's shape. Nothing if the image is not baked.
[[nodiscard]] std::optional<Manifest> read_manifest(const GuestReader& image, const ProfileLibrary& library);

}  // namespace imagebake
