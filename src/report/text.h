#pragma once

#include "bake/result.h"

namespace imagebake {

// Results as people read them.

[[nodiscard]] std::string plan_text(const Result& result);
[[nodiscard]] std::string bake_text(const Result& result);
[[nodiscard]] std::string check_text(const Result& result);
[[nodiscard]] std::string boot_text(const BootResult& boot);
[[nodiscard]] std::string doctor_text(const Findings& findings);

/// "plan", "packages", "labels" or "hook NAME".
[[nodiscard]] std::string changed_by(const BakedChange& change);

}  // namespace imagebake
