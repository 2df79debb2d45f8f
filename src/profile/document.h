#pragma once

#include "core/json.h"
#include "profile/profile.h"

namespace imagebake {

enum class Audience {
    author,    // everything
    everyone,  // for a manifest or a report: no host path, and none of the user's text, which may be secret
};

/// A merged profile in the schema in which profiles are written.
[[nodiscard]] Json profile_document(const Profile& profile, Audience audience);

/// Whether a document for everyone leaves this entry out.
[[nodiscard]] bool is_private(const FileSpec& file);

}  // namespace imagebake
