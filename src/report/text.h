#pragma once

#include "pipeline/result.h"

namespace imagebake {

// Results as people read them.

/// A ruleset that changes is always shown; a new one only with `shows_ruleset`.
[[nodiscard]] std::string plan_text(const Result& result, bool shows_ruleset);
[[nodiscard]] std::string check_text(const Result& result);
[[nodiscard]] std::string boot_text(const BootResult& boot);
[[nodiscard]] std::string doctor_text(const Findings& findings);

// Parts that a plan and a bake's summary have in common.

[[nodiscard]] const char* mark_of(Change::Kind kind);
[[nodiscard]] std::string nothing_to_change(const Result& result);
[[nodiscard]] std::vector<Strings> image_rows(const StoreChange& change);
[[nodiscard]] std::string skipped_text(const std::vector<FileSpec>& skipped);
/// "plan", "packages", "labels" or "hook NAME".
[[nodiscard]] std::string changed_by(const BakedChange& change);

}  // namespace imagebake
