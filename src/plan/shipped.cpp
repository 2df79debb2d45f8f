#include "plan/shipped.h"

#include "host/locations.h"

namespace imagebake {

Shipped Shipped::installed() {
    const auto directory = data_directory() / "profiles";
    return {.profile_directory = directory, .profiles = ProfileLibrary(directory), .verifier_for = [](Arch arch) {
                return Content::of_file(verifier_program(arch));
            }};
}

}  // namespace imagebake
