#pragma once

#include "core/error.h"
#include "profile/profile.h"
#include "survey/survey.h"

namespace imagebake {

// What a bake may do to an image, but only if the user has chosen it, or has at least been told.

/// What is wrong with enforcing this profile's rules at all.
[[nodiscard]] std::optional<Problem> reckless_enforcement(const Profile& profile);

/// Firewalls that somebody set up, and that the profile would turn off although it chooses no mode.
[[nodiscard]] std::vector<Problem> firewalls_turned_off_unasked(const GuestReader& image, const Profile& profile);

/// `after` is the image as the edits leave it, and `survey` is of that.
[[nodiscard]] std::vector<Problem> plan_warnings(const GuestReader& before, const GuestReader& after,
                                                 const Survey& survey, const Profile& profile,
                                                 const Transaction& packages);

}  // namespace imagebake
