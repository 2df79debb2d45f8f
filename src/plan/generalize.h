#pragma once

#include <set>

#include "core/error.h"
#include "plan/edit.h"
#include "survey/initramfs.h"
#include "survey/survey.h"

namespace imagebake {

/// The edits that take one machine's identity and history out of an image. They spare the `wanted` paths, and show
/// nothing of what was there.
[[nodiscard]] std::vector<Edit> plan_generalizing(const GuestReader& image, const std::set<GuestPath>& wanted);

/// The kernels whose initramfs has a copy of one machine's name or ID, other than of the `wanted` paths.
[[nodiscard]] std::set<KernelRelease> kernels_with_identity(const Survey& survey, InitramfsReader& initramfs,
                                                            const std::set<GuestPath>& wanted);
/// The paths that a baked profile wants.
[[nodiscard]] std::set<GuestPath> paths_in(const Manifest& manifest);

/// What a node of the generalized image would be left without.
[[nodiscard]] std::vector<Problem> generalizing_warnings(const GuestReader& image);

/// Whether the file is a key or an ID of one machine, of which no copy may be kept.
[[nodiscard]] bool is_identity(const GuestPath& path);

}  // namespace imagebake
