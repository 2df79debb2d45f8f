#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace imagebake {

using Strings = std::vector<std::string>;

inline constexpr std::uint64_t kib = 1024;
inline constexpr std::uint64_t mib = 1024 * kib;
inline constexpr std::uint64_t gib = 1024 * mib;

[[nodiscard]] std::string trim(std::string_view text);
[[nodiscard]] std::string lower(std::string_view text);
[[nodiscard]] Strings split(std::string_view text, char separator);
/// Lines without their ends, LF or CRLF.
[[nodiscard]] Strings lines(std::string_view text);
[[nodiscard]] Strings words(std::string_view text, std::string_view separators = " \t\r\n");
[[nodiscard]] std::string join(const Strings& parts, std::string_view separator = ", ");
/// Like `join`, but ends in "and N more" past `most` parts.
[[nodiscard]] std::string join_some(const Strings& parts, std::size_t most = 5, std::string_view separator = ", ");
[[nodiscard]] std::string last_lines(std::string_view text, std::size_t count);
[[nodiscard]] std::string replace_all(std::string_view text, std::string_view from, std::string_view to);
/// Without one pair of surrounding quotes.
[[nodiscard]] std::string unquote(std::string_view text);
[[nodiscard]] std::string shell_quote(std::string_view text);
/// The text, if it needs no quotes in a shell or in YAML; else `placeholder`. For advice that people will paste.
[[nodiscard]] std::string as_argument(const std::string& text, const std::string& placeholder);
/// Spells every byte %XX, except ASCII letters, digits and `kept`.
[[nodiscard]] std::string percent_encode(std::string_view text, std::string_view kept);

/// The trimmed text on either side of the first separator.
struct Halves {
    std::string key;
    std::string value;
};
[[nodiscard]] std::optional<Halves> cut(std::string_view text, char separator);

[[nodiscard]] bool has(std::string_view text, std::string_view part);
/// Whether the text is not empty and holds only ASCII letters, digits and `extra`.
[[nodiscard]] bool is_word(std::string_view text, std::string_view extra);
[[nodiscard]] bool glob_matches(const std::string& pattern, const std::string& text);
[[nodiscard]] std::optional<std::uint64_t> parse_number(std::string_view text, int base = 10);

/// Valid UTF-8 without control codes, except newline and tab: anything else is spelled \xNN.
[[nodiscard]] std::string printable(std::string_view text);
/// "did you mean 'x'?", or empty when no candidate is close.
[[nodiscard]] std::string suggest(std::string_view word, const Strings& candidates);
/// The candidate that differs from the word only by case or by one slip. Empty if none does, or the word is one of
/// them.
[[nodiscard]] std::string slip_for(std::string_view word, const Strings& candidates);
/// Orders digit runs by value, as GRUB orders kernels.
[[nodiscard]] bool version_less(const std::string& left, const std::string& right);
[[nodiscard]] std::string human_size(std::uint64_t bytes);
/// FNV-1a: notices a change, but is no defence against somebody who means to hide one.
[[nodiscard]] std::string fnv1a(std::string_view text);
/// "1 file", "2 files".
[[nodiscard]] std::string count_of(std::size_t count, std::string_view noun);

template <typename Range, typename Value>
[[nodiscard]] bool contains(const Range& range, const Value& value) {
    return std::find(std::begin(range), std::end(range), value) != std::end(range);
}

template <typename Item>
void append(std::vector<Item>& to, const std::vector<Item>& from) {
    to.insert(to.end(), from.begin(), from.end());
}

/// The strings that `text` makes of each item.
template <typename Range, typename Function>
[[nodiscard]] Strings texts(const Range& range, Function text) {
    Strings result;
    for (const auto& item : range) result.emplace_back(text(item));
    return result;
}

}  // namespace imagebake
