#pragma once

#include <functional>

#include "manifest/manifest.h"

namespace imagebake {

/// Today's `base`, with those of these components that are shipped, as a manifest would hold it.
using ShippedProfile = std::function<Json(const Strings& components)>;

/// Reads the manifest of any release, and gives it today's shape, so that no other code need know who wrote it.
/// `shipped` is asked only for a section that the release did not have.
[[nodiscard]] Manifest parse_and_migrate(std::string_view text, const ShippedProfile& shipped);

}  // namespace imagebake
