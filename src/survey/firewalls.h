#pragma once

#include "core/place.h"
#include "core/reader.h"

namespace imagebake {

/// A firewall that the image brings along and that is set up to filter.
struct OtherFirewall {
    std::string unit;
    std::string evidence;
    Place where;
};

/// Those whose unit is masked already are left out.
[[nodiscard]] std::vector<OtherFirewall> find_other_firewalls(const GuestReader& guest);

}  // namespace imagebake
