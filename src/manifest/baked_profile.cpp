#include "manifest/baked_profile.h"

#include "core/error.h"

namespace imagebake {
namespace {

Why why_of_entry(const Json& entry) {
    const bool is_users = entry.at("x-by").get<std::string>().starts_with("user:");
    return {.reason = entry.at("reason"), .author = is_users ? Author::user : Author::shipped, .is_baked = true};
}

template <typename Thing>
std::vector<Wanted<Thing>> named_entries(const Json& list) {
    std::vector<Wanted<Thing>> all;
    for (const auto& entry : list) all.push_back({Thing(entry.at("name").get<std::string>()), why_of_entry(entry)});
    return all;
}

void read_baked_modules(const Json& modules, BakedProfile& baked) {
    baked.load = named_entries<ModuleName>(modules.at("load"));
    baked.require = named_entries<ModuleName>(modules.at("require"));
    baked.initramfs = named_entries<ModuleName>(modules.value("initramfs", Json()));
    baked.block = named_entries<ModuleName>(modules.value("block", Json()));
    if (modules.contains("package")) baked.module_package = modules["package"].at("name");
    const auto options = modules.value("options", Json::object());
    for (const auto& module : options.items()) {
        for (const auto& option : module.value().items()) {
            baked.module_options.push_back({.module = ModuleName(module.key()),
                                            .name = option.key(),
                                            .value = option.value().at("value"),
                                            .why = why_of_entry(option.value())});
        }
    }
}

void read_baked_units(const Json& units, BakedProfile& baked) {
    baked.mask = named_entries<std::string>(units.at("mask"));
    baked.enable = named_entries<std::string>(units.at("enable"));
    for (const auto& [name, why] : named_entries<std::string>(units.value("disable", Json()))) {
        const auto unit = UnitName::parse(name);
        if (!unit) throw bad_input("the baked profile disables '" + name + "', which is no unit");
        baked.disable.push_back({*unit, why});
    }
}

}  // namespace

BakedProfile BakedProfile::from_manifest(const Json& profile) {
    BakedProfile baked;
    read_baked_modules(profile.at("modules"), baked);
    read_baked_units(profile.at("units"), baked);
    if (const auto arguments = profile.value(Json::json_pointer("/kernel/arguments"), Json()); !arguments.is_null()) {
        baked.arguments = {.add = named_entries<std::string>(arguments.at("add")),
                           .remove = named_entries<std::string>(arguments.at("remove"))};
    }
    for (const auto& sysctl : profile.at("sysctls").items()) {
        const Setting setting{.key = SysctlKey(sysctl.key()), .value = sysctl.value().at("value")};
        baked.sysctls.push_back({setting, why_of_entry(sysctl.value())});
    }
    const auto mode = parse_firewall_mode(profile.at("firewall").at("mode").get<std::string>());
    if (!mode) throw bad_input("the baked profile has no firewall mode");
    baked.firewall_mode = *mode;
    const auto& verifier = profile.at("verifier");
    baked.needs_cloud = named_entries<std::string>(verifier.at("needs_cloud"));
    if (verifier.contains("cilium_settle")) baked.cilium_settle = verifier["cilium_settle"].get<int>();
    for (const auto& hazard : profile.at("hazards")) baked.hazards.push_back(hazard_from_manifest(hazard));
    baked.labels = profile.value("labels", Settings());
    return baked;
}

}  // namespace imagebake
