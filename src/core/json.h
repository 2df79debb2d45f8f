#pragma once

#include <nlohmann/json.hpp>

namespace imagebake {

using Json = nlohmann::ordered_json;

/// The `schema` of every JSON document, and of profiles.
inline constexpr int schema_version = 1;

/// ASCII only, so that no byte from an image can break the document or reach a terminal as a control code.
inline std::string dump(const Json& document) {
    return document.dump(2, ' ', true, Json::error_handler_t::replace) + "\n";
}

/// No document that is read has fractions, and casting a huge one to a whole number is undefined. As text it is
/// refused.
inline void turn_fractions_to_text(Json& value) {
    if (value.is_number_float()) value = value.dump();
    if (!value.is_structured()) return;
    for (auto& item : value) turn_fractions_to_text(item);
}

/// A discarded value if the text is not JSON. Nesting is limited, since copying a document recurses.
inline Json parse_json(std::string_view text) {
    int depth = 0;
    bool quoted = false;
    for (std::size_t i = 0; i < text.size(); ++i) {
        if (text[i] == '"') quoted = !quoted;
        if (quoted && text[i] == '\\') ++i;
        if (quoted) continue;
        if (text[i] == ']' || text[i] == '}') --depth;
        if ((text[i] == '[' || text[i] == '{') && ++depth > 64) return Json::value_t::discarded;
    }
    auto document = Json::parse(text, nullptr, false);
    turn_fractions_to_text(document);
    return document;
}

}  // namespace imagebake
