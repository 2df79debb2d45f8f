#include "packages/deb/apt_pins.h"

namespace imagebake {
namespace {

/// `condition` is "a=stable", or a suite, a codename or a version by itself.
bool release_meets(const Settings& release, const std::string& condition) {
    const Settings fields{{"a", "suite"}, {"n", "codename"},  {"v", "version"},     {"o", "origin"},
                          {"l", "label"}, {"c", "component"}, {"b", "architecture"}};
    const auto is = [&](const std::string& field, const std::string& glob) {
        return release.contains(field) && glob_matches(lower(unquote(glob)), lower(release.at(field)));
    };
    const auto halves = cut(condition, '=');
    if (!halves) return is("suite", condition) || is("codename", condition) || is("version", condition);
    return fields.contains(halves->key) && is(fields.at(halves->key), halves->value);
}

bool pin_fits(const AptPin& pin, const Package& package, const Settings& release) {
    const auto names_it = [&](const std::string& glob) { return glob_matches(glob, package.name); };
    if (std::none_of(pin.packages.begin(), pin.packages.end(), names_it)) return false;
    if (pin.kind == "version") return glob_matches(pin.value, package.version);
    if (release.empty()) return false;
    if (pin.kind == "origin") return glob_matches(unquote(pin.value), value_of(release, "host"));
    const auto conditions = words(pin.value, ",");
    return std::all_of(conditions.begin(), conditions.end(),
                       [&](const std::string& condition) { return release_meets(release, trim(condition)); });
}

}  // namespace

std::vector<AptPin> read_apt_pins(const GuestReader& guest) {
    auto files = guest.list("/etc/apt/preferences.d"_guest);
    std::erase_if(files,
                  [](const GuestPath& file) { return has(file.name(), ".") && !file.name().ends_with(".pref"); });
    files.insert(files.begin(), "/etc/apt/preferences"_guest);
    std::vector<AptPin> pins;
    for (const auto& file : files) {
        for (const auto& fields : parse_deb822(config_text(guest, file))) {
            const auto pin = cut(value_of(fields, "pin"), ' ');
            const auto text = value_of(fields, "pin-priority");
            const auto size = text == "never" ? 1 : parse_number(replace_all(replace_all(text, "-", ""), "+", ""));
            if (!pin || !size || *size > INT16_MAX) continue;
            const int sign = text.starts_with('-') || text == "never" ? -1 : 1;
            pins.push_back({.packages = words(value_of(fields, "package")),
                            .kind = lower(pin->key),
                            .value = pin->value,
                            .priority = sign * static_cast<int>(*size)});
        }
    }
    // The first that fits wins, and one that names packages goes before one for all of them.
    std::stable_partition(pins.begin(), pins.end(), [](const AptPin& pin) { return pin.packages != Strings{"*"}; });
    return pins;
}

std::optional<int> pinned_priority(const std::vector<AptPin>& pins, const Package& package, const Settings& release) {
    for (const auto& pin : pins) {
        if (pin_fits(pin, package, release)) return pin.priority;
    }
    return std::nullopt;
}

}  // namespace imagebake
