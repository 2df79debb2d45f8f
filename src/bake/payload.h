#pragma once

#include "host/scratch.h"
#include "plan/goal.h"
#include "survey/manifest.h"

namespace imagebake {

/// Reads the profile's files, archives and hooks from the host. Archives are unpacked into one scratch file, so that
/// no name in them ever becomes a path of this machine.
[[nodiscard]] Payload gather_payload(const Profile& profile, const Scratch& scratch);

/// Adds the user's files as a manifest describes them, for a bake that has no other profile. What is asked for now
/// counts over them, and a component that was read anew takes the place of its own.
void carry_over(const Manifest& manifest, const Profile& profile, Payload& payload);

}  // namespace imagebake
