#pragma once

#include "core/settings.h"
#include "packages/package.h"

namespace imagebake {

/// One paragraph of apt's preferences.
struct AptPin {
    Strings packages;  // globs
    std::string kind;  // version, release or origin
    std::string value;
    int priority = 0;
};

[[nodiscard]] std::vector<AptPin> read_apt_pins(const GuestReader& guest);

/// The priority that the pins give a version, if they give it any. `release` holds the fields of its Release file, and
/// its server as "host". It is empty for a version that is installed.
[[nodiscard]] std::optional<int> pinned_priority(const std::vector<AptPin>& pins, const Package& package,
                                                 const Settings& release);

}  // namespace imagebake
