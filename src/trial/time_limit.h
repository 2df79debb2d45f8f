#pragma once

#include <chrono>

namespace imagebake {

/// A stretch of time that starts when this is made.
struct TimeLimit {
    std::chrono::seconds length;
    std::chrono::steady_clock::time_point start = std::chrono::steady_clock::now();

    /// Rounded up.
    [[nodiscard]] std::chrono::seconds left() const {
        return std::chrono::ceil<std::chrono::seconds>(start + length - std::chrono::steady_clock::now());
    }
    [[nodiscard]] bool has_passed() const { return left().count() <= 0; }
};

}  // namespace imagebake
