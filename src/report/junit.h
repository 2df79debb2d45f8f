#pragma once

#include "host/run.h"
#include "pipeline/result.h"

namespace imagebake {

struct Suite {
    std::string name;
    Findings findings;
};

/// A failure that no check accounts for, such as a hook's, gets a suite of its own, so that CI does not show green.
[[nodiscard]] std::vector<Suite> suites_of(const Result& result, const Run& run);

/// One test case for each finding. This is the pugixml adapter.
[[nodiscard]] std::string junit_xml(const std::vector<Suite>& suites);

}  // namespace imagebake
