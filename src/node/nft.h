#pragma once

#include "core/json.h"
#include "core/text.h"

namespace imagebake {

/// Runs nft on a script, and returns what it prints. Throws with nft's words.
/// The script travels as arguments, because EL's policy lets nft read files only under /etc.
std::string nft(const Strings& options, const std::string& script);

/// The objects of our table as nft lists them; nothing if it is not loaded.
[[nodiscard]] std::optional<Json> list_our_table();
/// Every chain of every table.
[[nodiscard]] Json list_chains();

/// The part of a listing that only an edit changes: no handles, no counts and no recorded traffic.
[[nodiscard]] std::string table_fingerprint(Json objects);

}  // namespace imagebake
