#pragma once

#include "host/download_cache.h"
#include "host/run.h"
#include "manifest/manifest.h"
#include "plan/goal.h"

namespace imagebake {

/// Reads the profile's files, archives and hooks from the host, and downloads what it names by URL. Container images
/// that must be pulled are only named.
[[nodiscard]] Payload gather_payload(const Profile& profile, Arch arch, const DownloadRules& downloads, Run& run);

/// Adds the user's files and images as a manifest describes them, for a bake that has no other profile. What is asked
/// for now counts over them, and a component that was read anew takes the place of its own.
void carry_over(const Manifest& manifest, const Profile& profile, Payload& payload);

}  // namespace imagebake
