#pragma once

#include <map>

#include "core/place.h"
#include "core/reader.h"

namespace imagebake {

/// The text of a configuration file; empty if there is none. Throws if it is far longer than any real one.
[[nodiscard]] std::string config_text(const GuestReader& guest, const GuestPath& file);

using Settings = std::map<std::string, std::string>;

/// A trimmed line that is neither blank nor a comment.
struct ConfigLine {
    std::string text;
    Place where;
};

/// The lines of a configuration file, with those that end in a backslash joined to the next. None if it is missing.
[[nodiscard]] std::vector<ConfigLine> config_lines(const GuestReader& guest, const GuestPath& file);

/// KEY=value lines as in os-release, quoted or bare. The last one wins.
[[nodiscard]] Settings parse_assignments(std::string_view text);

/// One [section] of an INI file. A key may repeat, and an indented line without "=" continues the one before.
struct Section {
    std::string name;
    std::vector<Halves> entries;

    /// The last value of a key.
    [[nodiscard]] std::string get(std::string_view key, std::string_view fallback = "") const;
};
[[nodiscard]] std::vector<Section> parse_ini(std::string_view text);

/// The paragraphs of a Debian control file, with keys in lower case.
[[nodiscard]] std::vector<Settings> parse_deb822(std::string_view text);

/// Fills in $name and ${name}; one for which `lookup` has nothing stays. Nothing if the text grows past `limit`.
using VariableLookup = std::function<std::optional<std::string>(const std::string&)>;
[[nodiscard]] std::optional<std::string> expand_variables(std::string_view text, const VariableLookup& lookup,
                                                          std::size_t limit);

[[nodiscard]] std::string value_of(const Settings& settings, const std::string& key);

}  // namespace imagebake
