#include "core/text.h"

#include <fmt/core.h>
#include <fnmatch.h>

#include <array>
#include <bit>
#include <charconv>
#include <cstring>
#include <numeric>
#include <utility>

#include "core/versions.h"

namespace imagebake {
namespace {

/// The length of the harmless UTF-8 character at the start of `text`, or 0.
std::size_t safe_character(std::string_view text) {
    const auto lead = static_cast<unsigned char>(text[0]);
    if (lead < 0x80) return (lead >= 0x20 && lead != 0x7f) || lead == '\n' || lead == '\t' ? 1 : 0;
    const auto length = static_cast<std::size_t>(std::countl_one(lead));
    if (lead < 0xc2 || lead > 0xf4 || text.size() < length) return 0;
    std::uint32_t code = lead & (0xffU >> (length + 1));
    for (std::size_t i = 1; i < length; ++i) {
        const auto next = static_cast<unsigned char>(text[i]);
        if ((next & 0xc0U) != 0x80) return 0;
        code = code << 6U | (next & 0x3fU);
    }
    constexpr std::array<std::uint32_t, 5> least{0, 0, 0xa0, 0x800, 0x10000};  // 0x80 to 0x9f are control codes
    const bool reorders = (code >= 0x202a && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
    const bool invalid = (code >= 0xd800 && code <= 0xdfff) || code == 0xfffe || code == 0xffff || code > 0x10ffff;
    return code < least.at(length) || reorders || invalid ? 0 : length;
}

/// Two swapped letters count as one slip.
std::size_t edit_distance(std::string_view left, std::string_view right) {
    std::vector<std::size_t> row(right.size() + 1);
    std::iota(row.begin(), row.end(), 0);
    auto above = row;
    for (std::size_t i = 0; i < left.size(); ++i) {
        const auto two_above = std::exchange(above, row);
        row[0] = i + 1;
        for (std::size_t j = 0; j < right.size(); ++j) {
            row[j + 1] = std::min({above[j + 1] + 1, row[j] + 1, above[j] + (left[i] == right[j] ? 0 : 1)});
            const bool swapped = i > 0 && j > 0 && left[i] == right[j - 1] && left[i - 1] == right[j];
            if (swapped) row[j + 1] = std::min(row[j + 1], two_above[j - 1] + 1);
        }
    }
    return row.back();
}

}  // namespace

std::string trim(std::string_view text) {
    constexpr std::string_view blank = " \t\r\n";
    const auto first = text.find_first_not_of(blank);
    if (first == std::string_view::npos) return {};
    return std::string(text.substr(first, text.find_last_not_of(blank) - first + 1));
}

std::string lower(std::string_view text) {
    std::string result(text);
    for (char& letter : result) {
        if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
    }
    return result;
}

Strings split(std::string_view text, char separator) {
    Strings parts;
    for (auto end = text.find(separator); end != std::string_view::npos; end = text.find(separator)) {
        parts.emplace_back(text.substr(0, end));
        text.remove_prefix(end + 1);
    }
    parts.emplace_back(text);
    return parts;
}

Strings lines(std::string_view text) {
    auto result = split(text, '\n');
    if (result.back().empty()) result.pop_back();
    for (auto& line : result) {
        if (line.ends_with('\r')) line.pop_back();
    }
    return result;
}

Strings words(std::string_view text, std::string_view separators) {
    Strings result;
    for (auto start = text.find_first_not_of(separators); start != std::string_view::npos;) {
        const auto end = text.find_first_of(separators, start);
        result.emplace_back(text.substr(start, end - start));
        start = text.find_first_not_of(separators, end);
    }
    return result;
}

std::string join(const Strings& parts, std::string_view separator) {
    std::string text;
    for (const auto& part : parts) {
        if (&part != parts.data()) text += separator;
        text += part;
    }
    return text;
}

std::string join_some(const Strings& parts, std::size_t most, std::string_view separator) {
    if (parts.size() <= most + 1) return join(parts, separator);
    const Strings shown(parts.begin(), parts.begin() + static_cast<std::ptrdiff_t>(most));
    return fmt::format("{}{}and {} more", join(shown, separator), separator, parts.size() - most);
}

std::string last_lines(std::string_view text, std::size_t count) {
    auto all = lines(trim(text));
    if (all.size() > count) all.erase(all.begin(), all.end() - static_cast<std::ptrdiff_t>(count));
    return join(all, "\n");
}

std::string replace_all(std::string_view text, std::string_view from, std::string_view to) {
    std::string result;
    for (auto at = text.find(from); at != std::string_view::npos; at = text.find(from)) {
        result.append(text.substr(0, at)).append(to);
        text.remove_prefix(at + from.size());
    }
    return result.append(text);
}

std::string unquote(std::string_view text) {
    const bool quoted = text.size() >= 2 && text.front() == text.back() && has("'\"", text.substr(0, 1));
    return std::string(quoted ? text.substr(1, text.size() - 2) : text);
}

std::string shell_quote(std::string_view text) {
    return is_word(text, "_-+./:=,@") ? std::string(text) : "'" + replace_all(text, "'", "'\\''") + "'";
}

std::string as_argument(const std::string& text, const std::string& placeholder) {
    return is_word(text, "_-./=+@") ? text : placeholder;
}

std::string percent_encode(std::string_view text, std::string_view kept) {
    std::string encoded;
    for (const char letter : text) {
        encoded += is_word({&letter, 1}, kept) ? std::string(1, letter)
                                               : fmt::format("%{:02X}", static_cast<unsigned char>(letter));
    }
    return encoded;
}

std::optional<Halves> cut(std::string_view text, char separator) {
    const auto at = text.find(separator);
    if (at == std::string_view::npos) return std::nullopt;
    return Halves{trim(text.substr(0, at)), trim(text.substr(at + 1))};
}

bool has(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

bool is_word(std::string_view text, std::string_view extra) {
    return !text.empty() && std::all_of(text.begin(), text.end(), [&](char c) {
        return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || contains(extra, c);
    });
}

bool glob_matches(const std::string& pattern, const std::string& text) {
    return fnmatch(pattern.c_str(), text.c_str(), 0) == 0;
}

std::optional<std::uint64_t> parse_number(std::string_view text, int base) {
    std::uint64_t value = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value, base);
    if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
    return value;
}

std::string printable(std::string_view text) {
    std::string result;
    while (!text.empty()) {
        const auto length = safe_character(text);
        if (length == 0) result += fmt::format("\\x{:02x}", static_cast<unsigned char>(text[0]));
        result += text.substr(0, length);
        text.remove_prefix(std::max<std::size_t>(length, 1));
    }
    return result;
}

std::string suggest(std::string_view word, const Strings& candidates) {
    const auto typed = lower(word.substr(0, 100));
    std::size_t best = typed.size() / 3 + 2;
    std::string nearest;
    for (const auto& candidate : candidates) {
        auto distance = edit_distance(typed, lower(candidate));
        if (typed.size() >= 3 && candidate.starts_with(typed)) distance = std::min<std::size_t>(distance, 2);
        if (distance < best) {
            best = distance;
            nearest = candidate;
        }
    }
    return nearest.empty() ? "" : "did you mean '" + nearest + "'?";
}

std::string slip_for(std::string_view word, const Strings& candidates) {
    const auto near = std::find_if(candidates.begin(), candidates.end(),
                                   [&](const auto& candidate) { return edit_distance(lower(word), candidate) <= 1; });
    return near == candidates.end() || contains(candidates, word) ? "" : *near;
}

bool version_less(const std::string& left, const std::string& right) { return std::is_lt(rpm_order(left, right)); }

std::string human_size(std::uint64_t bytes) {
    const auto in = [&](std::uint64_t unit) { return static_cast<double>(bytes) / static_cast<double>(unit); };
    if (bytes >= gib) return fmt::format("{:.1f} GiB", in(gib));
    if (bytes >= mib) return fmt::format("{:.1f} MiB", in(mib));
    return bytes >= kib ? fmt::format("{:.0f} KiB", in(kib)) : fmt::format("{} B", bytes);
}

std::string fnv1a(std::string_view text) {
    std::uint64_t hash = 0xcbf29ce484222325;
    for (const char byte : text) hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001b3;
    return fmt::format("{:016x}", hash);
}

std::string count_of(std::size_t count, std::string_view noun) {
    return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace imagebake
