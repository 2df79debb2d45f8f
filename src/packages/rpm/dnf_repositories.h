#pragma once

#include "packages/repository.h"

namespace imagebake {

/// dnf.conf and yum.repos.d. `arch` is rpm's name for the image's architecture.
[[nodiscard]] ImageRepositories read_dnf_repositories(const GuestReader& guest, const Settings& os_release,
                                                      const std::string& arch);

}  // namespace imagebake
