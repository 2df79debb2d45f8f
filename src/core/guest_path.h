#pragma once

#include <compare>
#include <string>
#include <string_view>

#include "core/text.h"

namespace imagebake {

/// An absolute path inside the guest. It is normalised on construction, so ".." never leads above the root.
class GuestPath {
public:
    GuestPath() = default;
    explicit GuestPath(std::string_view text);

    [[nodiscard]] const std::string& str() const { return text_; }
    [[nodiscard]] bool is_root() const { return text_ == "/"; }
    [[nodiscard]] std::string name() const { return text_.substr(text_.rfind('/') + 1); }
    [[nodiscard]] GuestPath parent() const;
    [[nodiscard]] Strings components() const { return words(text_, "/"); }
    /// True for the directory itself too.
    [[nodiscard]] bool is_within(const GuestPath& directory) const;

    GuestPath operator/(std::string_view relative) const;
    auto operator<=>(const GuestPath&) const = default;

private:
    void descend(std::string_view relative);

    std::string text_ = "/";
};

inline GuestPath operator""_guest(const char* text, std::size_t size) { return GuestPath({text, size}); }

}  // namespace imagebake
