#pragma once

#include "core/finding.h"
#include "verifier/expectations.h"

namespace imagebake::verifier {

/// Whether loaded modules have the profile's options, the others will get them, and blocked ones stay out.
[[nodiscard]] Finding check_module_settings(const GuestReader& root, const Kernel& running,
                                            const Expectations& expected);

/// Whether the kernel that boots next has the user's drivers before it has its root.
[[nodiscard]] Finding check_next_initramfs(const GuestReader& root, const Expectations& expected);

}  // namespace imagebake::verifier
