#pragma once

#include "core/json.h"
#include "profile/profile.h"

namespace imagebake {

/// The origin of a repository that the command line names.
inline constexpr const char* repo_flag_origin = "--repo";

/// A repository that a profile, the command line or a manifest names, with its keys at hand.
struct NamedSource {
    RepositorySpec spec;
    Strings keys{};            // binary OpenPGP certificates
    bool is_recorded = false;  // only the manifest names it, as the user's
};

/// The user's sources, as a manifest keeps them for later bakes. It holds no credential and no path of the host.
struct SourceRecord {
    std::vector<NamedSource> repositories{};
    KubernetesSites mirrors{};
    Strings fingerprints{};  // of the mirrors' own keys

    /// Throws bad input, or a JSON exception.
    static SourceRecord from_manifest(const Json& document);
    /// Empty if there is nothing to record.
    [[nodiscard]] Json document() const;
};

[[nodiscard]] bool is_remote(const std::string& url);

}  // namespace imagebake
