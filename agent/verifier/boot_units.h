#pragma once

#include "core/finding.h"
#include "verifier/expectations.h"

namespace imagebake::verifier {

/// Whether the machine has come up: its boot has ended, not in emergency mode, no unit has failed, and sshd and the
/// profile's units have started. It stops and starts units to find that out, so it is for a throwaway boot alone.
[[nodiscard]] Finding check_boot_units(const GuestReader& root, const Expectations& expected);

}  // namespace imagebake::verifier
