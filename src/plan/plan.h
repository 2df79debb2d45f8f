#pragma once

#include "guest/guest.h"
#include "plan/tree.h"

namespace imagebake {

/// One change to one path, and why it is needed. Paths are resolved.
struct Step {
    std::optional<Entry> before;
    std::optional<Entry> after;
    std::string reason;

    [[nodiscard]] const Entry& subject() const { return after ? *after : before.value(); }
    [[nodiscard]] Change change() const;
};

struct Plan {
    std::vector<PackageRequest> requests;
    std::vector<Step> steps;  // removals, then the rest with parents first
    std::vector<Hook> hooks;
    std::vector<GuestPath> owned;  // what has been or will be written by imagebake
    std::vector<Problem> warnings;
    std::vector<Problem> unknown;  // see Wishes
};

/// The steps from `tree` to `wishes`, the manifest's included, and the hooks that have not run. No I/O.
/// `installed` are packages that this bake has added. Throws if wishes cannot be met, or contradict each other.
[[nodiscard]] Plan make_plan(const Profile& profile, const Materials& materials, const Wishes& wishes, const Tree& tree,
                             const std::optional<Manifest>& previous, const Strings& installed,
                             const Strings& substituted);

}  // namespace imagebake
