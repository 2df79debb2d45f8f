#pragma once

#include "core/finding.h"

namespace imagebake {

struct Suite {
    std::string name;
    Findings findings;
};

/// One test case for each finding. This is the pugixml adapter.
[[nodiscard]] std::string junit_xml(const std::vector<Suite>& suites);

}  // namespace imagebake
