#pragma once

#include "guest/guest.h"
#include "plan/goal.h"
#include "survey/survey.h"

namespace imagebake {

/// Runs a hook inside the guest and shows its output. Throws if it fails or takes too long.
void run_hook(Guest& guest, const Hook& hook, const Survey& survey, const std::string& profile_name);

}  // namespace imagebake
