#pragma once

#include "plan/wishes.h"

namespace imagebake {

/// Reads the profile's files, archives and hooks from the host. Archives are unpacked into one scratch file, so that
/// no name in them ever becomes a path of this machine.
[[nodiscard]] Materials gather_materials(const Profile& profile, const Scratch& scratch);

/// Adds the user's files as a manifest describes them, for a bake that has no other profile.
void carry_over(const Manifest& manifest, Materials& materials);

}  // namespace imagebake
