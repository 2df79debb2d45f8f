#pragma once

#include "core/text.h"

namespace imagebake::verifier {

/// What these units have logged in this boot, up to its last few thousand lines.
[[nodiscard]] Strings journal_of(const Strings& units);

/// What systemd itself has warned of in this boot.
[[nodiscard]] Strings warnings_of_systemd();

/// The last few different lines that tell of an error, or else just the last few.
[[nodiscard]] Strings telling_lines(const Strings& journal);

}  // namespace imagebake::verifier
