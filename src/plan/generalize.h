#pragma once

#include <set>

#include "core/error.h"
#include "plan/edit.h"

namespace imagebake {

/// The edits that take one machine's identity and history out of an image. They spare the `wanted` paths, and show
/// nothing of what was there.
[[nodiscard]] std::vector<Edit> plan_generalizing(const GuestReader& image, const std::set<GuestPath>& wanted);

/// What a node of the generalized image would be left without.
[[nodiscard]] std::vector<Problem> generalizing_warnings(const GuestReader& image);

/// Whether the file is a key or an ID of one machine, of which no copy may be kept.
[[nodiscard]] bool is_identity(const GuestPath& path);

}  // namespace imagebake
