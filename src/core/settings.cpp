#include "core/settings.h"

#include "core/error.h"

namespace imagebake {
namespace {

bool is_remark(const std::string& trimmed) { return trimmed.empty() || trimmed[0] == '#' || trimmed[0] == ';'; }
bool is_indented(const std::string& line) { return line.starts_with(' ') || line.starts_with('\t'); }

}  // namespace

std::string config_text(const GuestReader& guest, const GuestPath& file) {
    constexpr int most_lines = 100000;
    auto text = guest.read(file).value_or("");
    if (std::count(text.begin(), text.end(), '\n') > most_lines)
        throw bad_input(file.str() + " in the image is past the limit of " + count_of(most_lines, "line"));
    return text;
}

std::vector<ConfigLine> config_lines(const GuestReader& guest, const GuestPath& file) {
    std::vector<ConfigLine> result;
    bool continued = false;
    std::size_t number = 0;
    for (const auto& line : lines(config_text(guest, file))) {
        ++number;
        auto text = trim(line);
        const bool joins = std::exchange(continued, !is_remark(text) && text.ends_with('\\'));
        if (continued) text.pop_back();
        if (joins) {
            result.back().text += " " + text;
        } else if (is_remark(trim(text))) {
            continued = false;
        } else {
            result.push_back({text, {.name = file.str(), .line = number}});
        }
    }
    return result;
}

Settings parse_assignments(std::string_view text) {
    Settings settings;
    for (const auto& line : lines(text)) {
        const auto halves = cut(line, '=');
        if (!halves || is_remark(halves->key)) continue;
        settings[halves->key] = unquote(trim(halves->value.substr(0, halves->value.find(" #"))));
    }
    return settings;
}

std::string Section::get(std::string_view key, std::string_view fallback) const {
    const auto found =
        std::find_if(entries.rbegin(), entries.rend(), [&](const auto& entry) { return entry.key == key; });
    return found == entries.rend() ? std::string(fallback) : found->value;
}

std::vector<Section> parse_ini(std::string_view text) {
    std::vector<Section> sections;
    for (const auto& line : lines(replace_all(text, "\\\n", " "))) {
        const auto trimmed = trim(line);
        if (is_remark(trimmed)) continue;
        if (trimmed.starts_with('[') && trimmed.ends_with(']')) {
            sections.push_back({trimmed.substr(1, trimmed.size() - 2), {}});
        } else if (!sections.empty()) {
            auto& entries = sections.back().entries;
            const auto halves = cut(trimmed, '=');
            if (halves && is_word(halves->key, "_-.")) {
                entries.push_back(*halves);
            } else if (is_indented(line) && !entries.empty()) {
                entries.back().value += " " + trimmed;
            }
        }
    }
    return sections;
}

std::vector<Settings> parse_deb822(std::string_view text) {
    std::vector<Settings> paragraphs;
    std::string key;
    bool open = false;
    for (const auto& line : lines(text)) {
        if (line.starts_with('#')) continue;
        if (trim(line).empty()) {
            open = false;
        } else if (is_indented(line)) {
            if (open) paragraphs.back()[key] += "\n" + (trim(line) == "." ? "" : trim(line));
        } else if (const auto halves = cut(line, ':')) {
            if (!std::exchange(open, true)) paragraphs.emplace_back();
            key = lower(halves->key);
            paragraphs.back()[key] = halves->value;
        }
    }
    return paragraphs;
}

std::optional<std::string> expand_variables(std::string_view text, const VariableLookup& lookup, std::size_t limit) {
    std::string result;
    for (auto at = text.find('$'); at != std::string_view::npos; at = text.find('$')) {
        const bool braced = text.substr(at + 1).starts_with('{');
        const auto start = at + (braced ? 2 : 1);
        auto end = start;
        while (end < text.size() && is_word(text.substr(end, 1), "_")) ++end;
        const auto value = lookup(std::string(text.substr(start, end - start)));
        if (braced && text.substr(end).starts_with('}')) ++end;
        result += value ? std::string(text.substr(0, at)) + *value : std::string(text.substr(0, end));
        text.remove_prefix(end);
        if (result.size() > limit) return std::nullopt;
    }
    return result.append(text);
}

std::string value_of(const Settings& settings, const std::string& key) {
    const auto found = settings.find(key);
    return found == settings.end() ? "" : found->second;
}

}  // namespace imagebake
