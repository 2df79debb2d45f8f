#pragma once

#include "core/reader.h"

namespace imagebake::verifier {

/// Why a connection opened now could still be cut off by Cilium's host firewall, or empty.
/// It answers at once: the settling time runs between calls.
[[nodiscard]] std::string why_cilium_is_not_ready(const GuestReader& root, int settle_seconds, bool expect_cilium);

}  // namespace imagebake::verifier
