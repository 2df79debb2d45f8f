#pragma once

#include "packages/repository.h"

namespace imagebake {

/// sources.list and its kin, in both formats. `arch` is Debian's name for the image's architecture.
[[nodiscard]] ImageRepositories read_apt_sources(const GuestReader& guest, const std::string& arch);

}  // namespace imagebake
