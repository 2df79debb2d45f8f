#pragma once

#include "core/error.h"
#include "plan/goal.h"
#include "survey/survey.h"

namespace imagebake {

/// Throws unless the database and the kernels are as the transaction was to leave them.
void require_done(const Transaction& transaction, const Survey& before, const Survey& after);

/// update-grub knows only of the arguments in its own settings.
[[nodiscard]] std::vector<Problem> lost_argument_warnings(const Survey& before, const Survey& after, const Goal& goal);

}  // namespace imagebake
