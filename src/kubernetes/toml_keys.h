#pragma once

#include "core/text.h"

namespace imagebake {

/// One setting of a TOML file.
struct TomlKey {
    Strings path;  // its tables, and then its own name
    std::size_t line = 0;
    bool is_blank = false;  // empty, zero or false
};

/// Every setting that is no table; none if the text is not TOML. This is the toml++ adapter.
[[nodiscard]] std::vector<TomlKey> toml_keys(std::string_view text);

}  // namespace imagebake
