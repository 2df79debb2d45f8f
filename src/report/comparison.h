#pragma once

#include "report/description.h"

namespace imagebake {

/// What differs between two images.
struct Comparison {
    /// A thing that is missing from one of them has nothing on that side.
    struct Difference {
        std::string name;
        std::optional<std::string> before;
        std::optional<std::string> after;
        std::string hunks{};  // of a text that everyone may read
    };
    struct Part {
        std::string key;
        std::string title;
        std::vector<Difference> differences;
        bool is_known = true;
    };
    std::vector<Part> parts;
    bool knows_private_files = true;

    static Comparison of(const Description& before, const Description& after);
    [[nodiscard]] bool empty() const;
    [[nodiscard]] Json document() const;
    /// Markdown, which also reads well on a terminal.
    [[nodiscard]] std::string text() const;
};

}  // namespace imagebake
