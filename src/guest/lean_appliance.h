#pragma once

#include "core/text.h"
#include "host/scratch.h"

namespace imagebake {

/// A fixed appliance made of libguestfs's own parts, our /init and nft. It is built on first use, and again when
/// the host's packages have changed. Nothing if it cannot be built, or if the user chose one with LIBGUESTFS_PATH.
/// `search_path` is where libguestfs looks for its own.
[[nodiscard]] std::optional<fs::path> lean_appliance(const Strings& search_path, const Scratch& scratch);

}  // namespace imagebake
