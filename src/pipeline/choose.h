#pragma once

#include "pipeline/request.h"
#include "plan/goal.h"
#include "survey/survey.h"

namespace imagebake {

// What a request leaves open is settled here, once the image is known.

[[nodiscard]] ProfileLibrary shipped_profiles();

/// Reports all that can be known to be wrong with a profile before anything slow starts.
void require_sound_choice(const ProfileChoice& choice);

/// Chooses the profile, says why, and reads its files and hooks.
[[nodiscard]] Goal choose_goal(const GoalRequest& request, const Survey& survey, const Scratch& scratch,
                               const ProfileLibrary& library = shipped_profiles());

/// Only the profile, without a word.
[[nodiscard]] Profile profile_for(const ProfileChoice& choice, const Survey& survey);

/// The bus that was asked for, else the one of the image's cloud.
[[nodiscard]] DiskBus choose_disk_bus(const Survey& survey, InitramfsReader& initramfs, const BootOptions& options);

}  // namespace imagebake
