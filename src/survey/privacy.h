#pragma once

#include "core/reader.h"

namespace imagebake {

/// Whether a user of the image who owns nothing could reach the directory in which this resolved path lies.
[[nodiscard]] bool lies_in_the_open(const GuestReader& guest, const GuestPath& path);
/// Whether such a user could read the file. Of any other, neither the text nor a plain hash is ever shown.
[[nodiscard]] bool is_public(const GuestReader& guest, const GuestPath& file);

}  // namespace imagebake
