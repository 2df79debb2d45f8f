#pragma once

#include "host/scratch.h"
#include "plan/edit.h"

namespace imagebake {

/// A file's text, unless it is large, binary, or kept from other users and so perhaps a secret.
[[nodiscard]] std::optional<std::string> showable_text(const std::optional<Entry>& entry);

/// The hunks of a unified diff, without its two lines of names.
[[nodiscard]] std::string hunks_between(const std::string& before, const std::string& after, const Scratch& scratch);

/// Empty where there is nothing to show, or the text may be a secret.
[[nodiscard]] std::string unified_diff(const Edit& edit, const Scratch& scratch);

}  // namespace imagebake
