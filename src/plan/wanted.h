#pragma once

#include "core/error.h"
#include "plan/conditions.h"
#include "plan/goal.h"

namespace imagebake {

struct WantedEntries {
    std::vector<WantedEntry> all;
    /// Users, groups and units that the image lacks. A package may yet bring them.
    std::vector<Problem> unknown;
};

/// Every path that the goal has an opinion on. The profile's files win over `defaults`.
[[nodiscard]] WantedEntries wanted_entries(const Goal& goal, const Conditions& conditions,
                                           const std::optional<Manifest>& previous,
                                           const std::vector<WantedEntry>& defaults);
/// The profile's files that an `if_exists` leaves out.
[[nodiscard]] std::vector<FileSpec> skipped_files(const Profile& profile, const Conditions& conditions);
/// Only those that come from the profile's `files`.
[[nodiscard]] std::vector<WantedEntry> wanted_files(const Goal& goal, const Conditions& conditions);

}  // namespace imagebake
