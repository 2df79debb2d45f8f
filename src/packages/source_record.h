#pragma once

#include "manifest/sources.h"
#include "profile/profile.h"

namespace imagebake {

/// A repository that a profile, the command line or a manifest names, with its keys at hand.
struct NamedSource {
    RepositorySpec spec;
    Strings keys{};            // binary OpenPGP certificates
    bool is_recorded = false;  // only the manifest names it, as the user's

    static NamedSource of(const RecordedRepository& recorded);
    /// For a manifest. The caller has taken the credentials out of its URLs.
    [[nodiscard]] RecordedRepository record() const;
};

}  // namespace imagebake
