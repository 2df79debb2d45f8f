#pragma once

#include "core/error.h"
#include "profile/profile.h"

namespace imagebake {

/// Past so many, a further problem is not worth the time that its hint takes.
inline constexpr std::size_t most_problems = 100;

/// Lays `top` over `profile`: maps merge, lists add, a later scalar wins, and a named network replaces its namesake.
void merge(Profile& profile, const Profile& top);

/// Takes inherited entries away. Returns a problem for each one that was not there, since that is usually a typing
/// slip.
[[nodiscard]] std::vector<Problem> take_away(Profile& profile, const Profile& drop);

/// Takes away what a manifest has from an earlier version of one of the user's components.
void forget_baked(Profile& profile, const std::string& component);

/// Adds what the merged profile implies: the modules without which its sysctls and its ruleset do not exist.
void add_implied(Profile& profile);

/// What is wrong only with the whole.
[[nodiscard]] std::vector<Problem> find_conflicts(const Profile& profile);

}  // namespace imagebake
