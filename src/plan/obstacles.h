#pragma once

#include "plan/plan.h"

namespace imagebake {

/// What is left to say once the files are planned. `before` is the image as it is, and `after` as the steps would
/// leave it. Nothing here does I/O.
struct Outlook {
    const Profile& profile;
    const System& system;
    const State& before;
    const State& after;
    KernelScope scope;
    const Strings& substituted;  // as in the manifest
    const Transaction& expected;

    /// The packages that the profile names, and those that hold missing modules.
    [[nodiscard]] std::vector<PackageRequest> requests() const;
    /// What no package and no step can mend.
    [[nodiscard]] std::vector<Problem> obstacles() const;
    [[nodiscard]] std::vector<Problem> warnings() const;
};

/// What is wrong with enforcing this profile's rules at all.
[[nodiscard]] std::optional<Problem> reckless_enforcement(const Profile& profile);

}  // namespace imagebake
