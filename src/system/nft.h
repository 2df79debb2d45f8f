#pragma once

#include "core/json.h"
#include "core/reader.h"

namespace imagebake {

/// An nft program: this machine's own, unless it is told otherwise.
struct Nft {
    Strings program{"nft"};
    fs::path root{};  // where the node's files are, for a program that does not see them at their own paths

    /// Returns what it prints, and throws with its words.
    /// The script travels as arguments, because EL's policy lets nft read files only under /etc.
    std::string run(const std::string& script, const Strings& options = {}) const;
    /// A line of script that reads one of the node's files.
    [[nodiscard]] std::string include(const GuestPath& file) const;
};

/// Script that takes our table away, whether it is there or not.
inline constexpr const char* delete_our_table = "add table inet imagebake\ndelete table inet imagebake\n";

/// The objects of our table as nft lists them; nothing if it is not loaded.
[[nodiscard]] std::optional<Json> list_our_table();
/// Every chain of every table.
[[nodiscard]] Json list_chains();

/// The part of a listing that only an edit changes: no handles, no counts and no recorded traffic.
[[nodiscard]] std::string table_fingerprint(Json objects);

}  // namespace imagebake
