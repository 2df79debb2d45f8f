#pragma once

#include "core/json.h"

namespace imagebake {

/// The JSON schema of profiles, for editors. packaging/profile.schema.json is a copy of it.
[[nodiscard]] Json profile_schema();

}  // namespace imagebake
