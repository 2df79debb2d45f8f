#pragma once

#include "packages/package_options.h"
#include "packages/source_record.h"
#include "packages/vendor_sites.h"

namespace imagebake {

/// The repositories of one bake, apart from the image's own.
struct NamedSources {
    std::vector<NamedSource> repositories{};
    Strings own_urls{};     // that the user names now, and no vendor serves. Only these get credentials unasked
    SourceRecord record{};  // for the manifest
    Strings forgotten{};    // URLs that the manifest had from --repo, and loses
};

/// What an earlier bake has left.
struct EarlierSources {
    SourceRecord record{};
    bool keeps_profile = false;  // no profile takes the place of the baked one
};

/// Reads the keys. A repository that is named now takes the place of the same one in the record. Those of an earlier
/// --repo stay until --repo comes with --no-image-repos.
[[nodiscard]] NamedSources name_sources(const PackageOptions& options, const Profile& profile,
                                        const EarlierSources& earlier, const VendorSites& vendors);

}  // namespace imagebake
