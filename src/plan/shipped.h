#pragma once

#include <functional>

#include "guest/entry.h"
#include "profile/library.h"

namespace imagebake {

/// The data that is installed with the program.
struct Shipped {
    fs::path profile_directory;
    ProfileLibrary profiles;
    std::function<Content(Arch)> verifier_for;

    static Shipped installed();
};

}  // namespace imagebake
