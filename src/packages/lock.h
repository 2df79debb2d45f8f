#pragma once

#include "packages/package.h"

namespace imagebake {

/// The exact packages of one bake.
struct Lock {
    struct Pin {
        Package package;
        std::string source;
        std::string sha256;
    };
    std::vector<Pin> pins;

    /// `name` is for messages.
    static Lock parse(std::string_view text, const std::string& name);
    static Lock read(const fs::path& file);
    [[nodiscard]] std::string text() const;
};

}  // namespace imagebake
