#include "core/unit_name.h"

namespace imagebake {

std::optional<UnitName> UnitName::parse(std::string_view text) {
    if (!is_word(text, "_-.@:\\") || text.size() > 240 || text[0] == '.' || text[0] == '@') return std::nullopt;
    const bool has_type = has(text, ".") && contains(types(), text.substr(text.rfind('.') + 1));
    return UnitName(std::string(text) + (has_type ? "" : ".service"));
}

Strings UnitName::types() {
    return {"service", "socket", "timer", "path", "target", "mount", "automount", "swap", "slice"};
}

std::string UnitName::file_name() const {
    const auto at = text_.find('@');
    return at == std::string::npos ? text_ : text_.substr(0, at + 1) + text_.substr(text_.rfind('.'));
}

}  // namespace imagebake
