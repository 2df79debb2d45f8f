#include "survey/units.h"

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

}  // namespace

UnitState read_unit(const GuestReader& guest, const UnitName& name) {
    const GuestPath top(layout::units);
    const auto null = "/dev/null"_guest;
    UnitState state;
    state.masked = guest.resolve(top / name.str()) == null;
    for (const auto& file_name : {name.str(), name.file_name()}) {
        for (const auto* directory : {"/etc", "/usr/local/lib", "/usr/lib", "/lib"}) {
            const auto path = GuestPath(directory) / "systemd/system" / file_name;
            if (!state.file && guest.is(FileType::file, path)) state.file = guest.resolve(path);
        }
    }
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

}  // namespace imagebake
