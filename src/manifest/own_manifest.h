#pragma once

#include "manifest/baked_profile.h"
#include "manifest/manifest.h"

namespace imagebake {

/// What a running node was baked to be. Its verifier came with its manifest, so nothing is migrated.
struct OwnManifest {
    Manifest manifest;
    BakedProfile profile;

    /// Throws if the manifest is missing or damaged, with a remedy that suits a node.
    static OwnManifest read(const GuestReader& root);
};

}  // namespace imagebake
