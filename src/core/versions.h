#pragma once

#include <compare>
#include <string_view>

namespace imagebake {

// The order of [EPOCH:]VERSION[-RELEASE]. The verifier cannot link libsolv, so tests hold these to rpm's and dpkg's.

[[nodiscard]] std::strong_ordering rpm_order(std::string_view left, std::string_view right);
[[nodiscard]] std::strong_ordering dpkg_order(std::string_view left, std::string_view right);

}  // namespace imagebake
