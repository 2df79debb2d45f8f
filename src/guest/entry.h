#pragma once

#include "core/entry.h"

namespace imagebake {

/// What is at a path, under its resolved name. A file's text is kept if it is no longer than `keep`.
[[nodiscard]] std::optional<Entry> read_entry(const GuestReader& guest, const GuestPath& path, std::uint64_t keep);

}  // namespace imagebake
