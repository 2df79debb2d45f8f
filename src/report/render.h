#pragma once

#include "bake/baker.h"
#include "boot/boot_test.h"
#include "packages/package.h"
#include "report/junit.h"

namespace imagebake {

/// Writes a result to stdout, free of control codes.
void print(std::string_view text);

/// Rows as columns, each as wide as its widest cell.
[[nodiscard]] std::string table(const std::vector<Strings>& rows, std::string_view indent = "");

[[nodiscard]] Json problems_json(const std::vector<Problem>& problems);
[[nodiscard]] Json packages_json(const Transaction& packages);
[[nodiscard]] Json change_json(const BakedChange& change);
[[nodiscard]] Json system_json(const System& system);

[[nodiscard]] std::string packages_text(const Transaction& packages);
/// "+", "~" or "-".
[[nodiscard]] std::string mark_of(Change::Kind kind);

/// The findings of a boot, or one finding that says why there are none.
[[nodiscard]] Findings boot_findings(const BootResult& result);

}  // namespace imagebake
