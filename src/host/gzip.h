#pragma once

#include "core/host_file.h"

namespace imagebake {

/// Reads a gzip file to its end, for the checksum that libarchive never looks at. Any other file passes.
void verify_gzip(const fs::path& path);

}  // namespace imagebake
