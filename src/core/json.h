#pragma once

#include <algorithm>
#include <nlohmann/json.hpp>
#include <optional>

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

/// The offset at which nesting passes the limit. There is one since copying a document recurses.
inline std::optional<std::size_t> too_deep_at(std::string_view text) {
    int depth = 0;
    bool quoted = false;
    for (std::size_t i = 0; i < text.size(); ++i) {
        if (text[i] == '"') quoted = !quoted;
        if (quoted && text[i] == '\\') ++i;
        if (quoted) continue;
        if (text[i] == ']' || text[i] == '}') --depth;
        if ((text[i] == '[' || text[i] == '{') && ++depth > 64) return i;
    }
    return std::nullopt;
}

/// A discarded value if the text is not JSON.
inline Json parse_json(std::string_view text) {
    if (too_deep_at(text)) return Json::value_t::discarded;
    auto document = Json::parse(text, nullptr, false);
    turn_fractions_to_text(document);
    return document;
}

/// "line 3, column 7"
inline std::string place_in(std::string_view text, std::size_t offset) {
    const auto before = text.substr(0, offset);
    const auto line = std::count(before.begin(), before.end(), '\n') + 1;
    const auto column = before.size() - (before.rfind('\n') + 1) + 1;
    return "line " + std::to_string(line) + ", column " + std::to_string(column);
}

/// Why `parse_json` discards the text, and where. It quotes none of it, since a file may hold a secret. `start` is
/// where the value begins, in a file that holds several.
inline std::string why_not_json(std::string_view text, std::size_t start = 0) {
    const auto value = text.substr(start);
    if (value.starts_with("\xff\xfe") || value.starts_with("\xfe\xff")) return "it is UTF-16, not UTF-8";
    if (value.find_first_not_of(" \t\r\n") == std::string_view::npos) return "it is empty";
    if (const auto offset = too_deep_at(value)) return place_in(text, start + *offset) + ": it is nested too deeply";
    try {
        [[maybe_unused]] const auto document = Json::parse(value);
    } catch (const Json::parse_error& error) {
        // The parser's message is "PLACE - REASON; last read: 'TEXT'".
        std::string_view reason = error.what();
        reason = reason.substr(0, reason.find("; last read"));
        if (const auto dash = reason.find(" - "); dash != std::string_view::npos) reason.remove_prefix(dash + 3);
        return place_in(text, start + error.byte - 1) + ": " + std::string(reason);
    } catch (const Json::out_of_range&) {
        return "a number is too large";
    }
    return {};
}

/// A string without its quotes, nothing for null, and any other value as it is written.
[[nodiscard]] inline std::string scalar_text(const Json& value) {
    if (value.is_null()) return "";
    return value.is_string() ? value.get<std::string>() : value.dump();
}

}  // namespace imagebake
