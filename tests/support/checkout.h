#pragma once

#include <filesystem>

namespace imagebake {

/// A file of the source tree. Only one unit knows where that is, so that another clone shares the compiler's cache.
[[nodiscard]] std::filesystem::path in_checkout(const std::filesystem::path& name);

}  // namespace imagebake
