#include "core/versions.h"

#include <algorithm>

namespace imagebake {
namespace {

bool is_ascii_digit(char letter) { return letter >= '0' && letter <= '9'; }
bool is_ascii_letter(char letter) { return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z'); }
bool is_rpm_separator(char letter) {
    return !is_ascii_digit(letter) && !is_ascii_letter(letter) && letter != '~' && letter != '^';
}

/// Takes the letters of one kind off the front of the text.
std::string_view take_run(std::string_view& text, bool (*belongs)(char)) {
    const std::string_view run(text.begin(), std::find_if_not(text.begin(), text.end(), belongs));
    text.remove_prefix(run.size());
    return run;
}

/// They may be longer than any integer.
std::strong_ordering order_of_digits(std::string_view left, std::string_view right) {
    for (auto* digits : {&left, &right}) take_run(*digits, [](char digit) { return digit == '0'; });
    return left.size() == right.size() ? left <=> right : left.size() <=> right.size();
}

/// What a version can go on with, from the oldest to the newest.
enum class RpmSegment { tilde, end, caret, letters, digits };

RpmSegment next_segment(std::string_view& text) {
    take_run(text, is_rpm_separator);
    if (text.empty()) return RpmSegment::end;
    if (text[0] == '~') return RpmSegment::tilde;
    if (text[0] == '^') return RpmSegment::caret;
    return is_ascii_digit(text[0]) ? RpmSegment::digits : RpmSegment::letters;
}

std::strong_ordering rpm_part_order(std::string_view left, std::string_view right) {
    for (;;) {
        const auto segment = next_segment(left);
        auto order = segment <=> next_segment(right);
        if (std::is_neq(order) || segment == RpmSegment::end) return order;
        if (segment == RpmSegment::digits) {
            order = order_of_digits(take_run(left, is_ascii_digit), take_run(right, is_ascii_digit));
        } else if (segment == RpmSegment::letters) {
            order = take_run(left, is_ascii_letter) <=> take_run(right, is_ascii_letter);
        } else {
            left.remove_prefix(1);
            right.remove_prefix(1);
        }
        if (std::is_neq(order)) return order;
    }
}

/// Of the next letter. A tilde comes first, then a number or the end, then the alphabet, and then all other signs.
int dpkg_weight(std::string_view text) {
    if (text.empty() || is_ascii_digit(text[0])) return 0;
    if (text[0] == '~') return -1;
    return static_cast<unsigned char>(text[0]) + (is_ascii_letter(text[0]) ? 0 : 256);
}

std::strong_ordering dpkg_part_order(std::string_view left, std::string_view right) {
    auto order = std::strong_ordering::equal;
    while (std::is_eq(order) && !(left.empty() && right.empty())) {
        if (dpkg_weight(left) != dpkg_weight(right)) return dpkg_weight(left) <=> dpkg_weight(right);
        if (dpkg_weight(left) == 0) {
            order = order_of_digits(take_run(left, is_ascii_digit), take_run(right, is_ascii_digit));
        } else {
            left.remove_prefix(1);
            right.remove_prefix(1);
        }
    }
    return order;
}

struct VersionParts {
    std::string_view epoch{};
    std::string_view version{};
    std::string_view release{};
};

/// `dash` is where the release starts, if there is one.
VersionParts parts_of_version(std::string_view text, std::size_t dash) {
    VersionParts parts{.version = text.substr(0, dash)};
    if (dash != std::string_view::npos) parts.release = text.substr(dash + 1);
    auto rest = parts.version;
    if (const auto epoch = take_run(rest, is_ascii_digit); rest.starts_with(':')) {
        parts.epoch = epoch;
        parts.version = rest.substr(1);
    }
    return parts;
}

std::strong_ordering order_by_parts(const VersionParts& left, const VersionParts& right,
                                    std::strong_ordering (*part_order)(std::string_view, std::string_view)) {
    auto order = order_of_digits(left.epoch, right.epoch);
    if (std::is_eq(order)) order = part_order(left.version, right.version);
    return std::is_eq(order) ? part_order(left.release, right.release) : order;
}

}  // namespace

std::strong_ordering rpm_order(std::string_view left, std::string_view right) {
    return order_by_parts(parts_of_version(left, left.find('-')), parts_of_version(right, right.find('-')),
                          rpm_part_order);
}

std::strong_ordering dpkg_order(std::string_view left, std::string_view right) {
    return order_by_parts(parts_of_version(left, left.rfind('-')), parts_of_version(right, right.rfind('-')),
                          dpkg_part_order);
}

}  // namespace imagebake
