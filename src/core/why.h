#pragma once

#include <string>

namespace imagebake {

/// Why something is in a profile, and who put it there.
struct Why {
    std::string reason{};
    std::string origin{};  // a profile's or component's name, or a file's base name
    std::string where{};   // "file:line:column" in a user's file; empty for what is shipped

    [[nodiscard]] bool is_users() const { return !where.empty(); }
};

template <typename Thing>
struct Wanted {
    Thing what;
    Why why{};
};

}  // namespace imagebake
