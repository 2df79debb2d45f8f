#pragma once

#include <map>
#include <string>

namespace imagebake {

/// Gives a text to some parsers. They may refuse it; any other exception, or a broken promise, comes out.
using FuzzTarget = void (*)(const std::string&);

/// By the name of their directory under seeds/.
[[nodiscard]] const std::map<std::string, FuzzTarget>& fuzz_targets();

}  // namespace imagebake
