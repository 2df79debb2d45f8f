#pragma once

#include "pipeline/result.h"

namespace imagebake {

// A transaction, and what became of the packages, as text and as JSON.

/// For a bake's summary: a row for each package that was asked for, and one for all that they need.
[[nodiscard]] std::string packages_summary(Transaction packages);
/// For a plan: under a heading, a row for each package that comes or goes, and for each hold.
[[nodiscard]] std::string transaction_text(const Transaction& packages);
/// The newer versions that are not taken, under a heading; empty if there are none.
[[nodiscard]] std::string kept_back_text(const Transaction& packages);
/// A row for each package that a hook has changed.
[[nodiscard]] std::string hooks_packages_text(const std::vector<BakedPackage>& changes);

/// The fields that a plan and a report share.
[[nodiscard]] Json transaction_fields(const Transaction& packages);
[[nodiscard]] Json package_changes_json(const std::vector<BakedPackage>& changes);

}  // namespace imagebake
