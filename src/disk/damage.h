#pragma once

#include "disk/format.h"

namespace imagebake {

/// qemu reads zeros where a disk has lost its end, so that is looked for outright. Messages call the file `name`.
void refuse_if_damaged(const fs::path& path, DiskFormat format, const std::string& name);

}  // namespace imagebake
