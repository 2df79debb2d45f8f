#pragma once

#include "profile/library.h"

namespace imagebake {

// The shipped profiles and components, with their descriptions.

[[nodiscard]] std::string library_text(const ProfileLibrary& library);
[[nodiscard]] Json library_document(const ProfileLibrary& library);

}  // namespace imagebake
