#pragma once

#include <compare>
#include <string>

namespace imagebake {

/// Where something stands, for a person to look there.
struct Place {
    std::string name{};    // a file's path, a flag, or words such as "the partition table". Empty for no place
    std::size_t line = 0;  // counted from 1, like the column. 0 if it is not known
    std::size_t column = 0;

    [[nodiscard]] bool empty() const { return name.empty(); }
    /// As in "node.yaml:12:7".
    [[nodiscard]] std::string str() const {
        auto text = name;
        if (line != 0) text += ":" + std::to_string(line);
        if (column != 0) text += ":" + std::to_string(column);
        return text;
    }
    auto operator<=>(const Place&) const = default;
};

}  // namespace imagebake
