#pragma once

#include "checks/case.h"
#include "guest/own_files.h"

namespace imagebake {

/// What systemd makes of the user's units and drop-ins.
[[nodiscard]] Opinion ask_systemd(const OwnFiles& own, const Case& image);

}  // namespace imagebake
