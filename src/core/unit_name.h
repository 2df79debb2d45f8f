#pragma once

#include <compare>

#include "core/text.h"

namespace imagebake {

/// A systemd unit's full name.
class UnitName {
public:
    /// A name without a type is a service, as for systemctl.
    static std::optional<UnitName> parse(std::string_view text);
    static Strings types();

    [[nodiscard]] const std::string& str() const { return text_; }
    /// "getty@.service" for "getty@tty1.service"; else the name itself.
    [[nodiscard]] std::string file_name() const;
    auto operator<=>(const UnitName&) const = default;

private:
    explicit UnitName(std::string text) : text_(std::move(text)) {}
    std::string text_;
};

}  // namespace imagebake
