#include "survey/state.h"

#include <fmt/core.h>

namespace imagebake {
namespace {

std::map<std::string, std::uint32_t> read_ids(const GuestReader& guest, const GuestPath& file) {
    std::map<std::string, std::uint32_t> ids{{"root", 0}};
    for (const auto& line : config_lines(guest, file)) {
        const auto fields = split(line.text, ':');
        const auto id = fields.size() > 2 ? parse_number(fields[2]) : std::nullopt;
        if (id) ids.emplace(fields[0], static_cast<std::uint32_t>(*id));
    }
    return ids;
}

void add_unit(const GuestReader& guest, const UnitName& name, State& state) {
    if (state.units.contains(name) || state.units.size() > 1000) return;
    const auto& unit = state.units[name] = read_unit(guest, name);
    for (const auto& other : unit.also) add_unit(guest, other, state);
}

}  // namespace

std::string ModuleFinding::describe() const {
    return fmt::format("kernel {}: module {} {} ({})", kernel.release.str(), module.what.str(), proof.detail,
                       module.why.reason);
}

std::vector<ModuleFinding> State::failing_modules(KernelScope scope) const {
    auto failing = modules;
    std::erase_if(failing, [&](const auto& finding) {
        return finding.proof.holds() || (scope == KernelScope::default_only && !finding.kernel.is_default);
    });
    return failing;
}

State read_state(const GuestReader& guest, const System& system, const Profile& profile) {
    State state;
    for (const auto& kernel : system.kernels) {
        const auto policy = read_module_policy(guest, kernel);
        for (const auto& module : profile.modules()) {
            state.modules.push_back(
                {kernel, module,
                 prove_module(guest, kernel.release, system.module_indexes.at(kernel.release), policy, module.what)});
        }
    }
    state.loaded_at_boot = modules_loaded_at_boot(guest);
    state.sysctls = read_sysctls(guest);
    for (const auto* units : {&profile.mask, &profile.enable}) {
        for (const auto& unit : *units) add_unit(guest, unit.what, state);
    }
    state.firewalls = find_other_firewalls(guest);
    state.users = read_ids(guest, "/etc/passwd"_guest);
    state.groups = read_ids(guest, "/etc/group"_guest);
    for (const auto& file : profile.files) {
        if (file.if_exists && guest.stat(*file.if_exists)) state.existing.insert(*file.if_exists);
    }
    return state;
}

}  // namespace imagebake
