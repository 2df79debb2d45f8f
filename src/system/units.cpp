#include "system/units.h"

#include "core/layout.h"
#include "core/settings.h"

namespace imagebake {
namespace {

const Settings link_directories{{"WantedBy", ".wants"}, {"RequiredBy", ".requires"}, {"UpheldBy", ".upholds"}};

void read_install_section(const GuestReader& guest, const GuestPath& file, const UnitName& name, UnitState& state) {
    const GuestPath top(layout::units);
    for (const auto& section : parse_ini(config_text(guest, file))) {
        if (section.name != "Install") continue;
        const auto instance = replace_all(name.str(), "@.", "@" + section.get("DefaultInstance") + ".");
        for (const auto& [key, value] : section.entries) {
            for (const auto& word : words(value)) {
                const auto other = UnitName::parse(word);
                if (!other) continue;
                if (key == "Also") state.also.push_back(*other);
                if (key == "Alias") state.install_links.push_back(top / word);
                const auto kind = value_of(link_directories, key);
                if (!kind.empty() && !has(instance, "@."))
                    state.install_links.push_back(top / (word + kind) / instance);
            }
        }
    }
}

std::optional<GuestPath> find_unit_file(const GuestReader& guest, const UnitName& name) {
    for (const auto& file_name : {name.str(), name.file_name()}) {
        for (const auto* directory : {"/etc", "/usr/local/lib", "/usr/lib", "/lib"}) {
            const auto path = GuestPath(directory) / "systemd/system" / file_name;
            if (guest.is(FileType::file, path)) return guest.resolve(path);
        }
    }
    return std::nullopt;
}

}  // namespace

UnitState read_unit(const GuestReader& guest, const UnitName& name) {
    const GuestPath top(layout::units);
    UnitState state;
    state.masked = is_masked(guest, name.str());
    state.file = find_unit_file(guest, name);
    // A name may be an alias, as sshd.service is on Debian. It is the unit's own name that gets enabled.
    const bool is_alias = state.file && !has(name.str(), "@");
    if (state.file)
        read_install_section(guest, *state.file, is_alias ? UnitName::parse(state.file->name()).value_or(name) : name,
                             state);

    for (const auto& path : guest.list(top)) {
        if (path.name().ends_with(".wants") || path.name().ends_with(".requires") ||
            path.name().ends_with(".upholds")) {
            if (contains(guest.list(path), path / name.str())) state.links.push_back(path / name.str());
        } else if (path.name() != name.str() && GuestPath(guest.link_target(path).value_or("")).name() == name.str()) {
            state.links.push_back(path);
        }
    }
    return state;
}

bool is_masked(const GuestReader& guest, std::string_view unit) {
    return guest.resolve(GuestPath(layout::units) / unit) == "/dev/null"_guest;
}

std::optional<GuestPath> starting_link(const GuestReader& guest, std::string_view unit) {
    const auto name = UnitName::parse(unit);
    if (!name || !find_unit_file(guest, *name) || is_masked(guest, name->str())) return std::nullopt;
    for (const auto& link : read_unit(guest, *name).links) {
        const bool is_alias = link.parent() == GuestPath(layout::units);
        if (!is_alias) return link;
    }
    for (const auto* target : {"sysinit", "local-fs", "basic", "multi-user"}) {
        const auto link = "/usr/lib/systemd/system"_guest / (std::string(target) + ".target.wants") / name->str();
        if (guest.lstat(link)) return link;
    }
    return std::nullopt;
}

Finding check_disabled(const GuestReader& guest, const std::vector<Wanted<UnitName>>& units,
                       const std::function<std::string(const UnitName&)>& how_to_disable) {
    Faults faults;
    for (const auto& [name, why] : units) {
        auto link = starting_link(guest, name.str());
        for (const auto* target : {"timers", "sockets", "paths"}) {
            const auto fixed = "/usr/lib/systemd/system"_guest / (std::string(target) + ".target.wants") / name.str();
            if (!link && !is_masked(guest, name.str()) && guest.lstat(fixed)) link = fixed;
        }
        if (!link) continue;
        const bool is_static = !link->is_within(GuestPath(layout::units));
        faults.push_back({.problem = {.message = name.str() + " starts at boot: " + why.reason,
                                      .hint = is_static ? "its package leaves no way to disable it, so mask it"
                                                        : how_to_disable(name),
                                      .where = {link->str()}},
                          .severity = Outcome::fail});
    }
    return weigh(faults, count_of(units.size(), "unit") + " disabled");
}

}  // namespace imagebake
