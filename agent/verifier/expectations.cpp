#include "verifier/expectations.h"

#include "core/error.h"
#include "core/json.h"
#include "core/layout.h"

namespace imagebake::verifier {

namespace {

/// The entries of a list that the manifest may lack.
template <typename Thing>
std::vector<Wanted<Thing>> named_at(const Json& profile, const char* pointer) {
    std::vector<Wanted<Thing>> all;
    for (const auto& item : profile.value(Json::json_pointer(pointer), Json::array())) {
        const bool is_users = item.value("x-by", "").starts_with("user:");
        all.push_back({Thing(item.at("name").template get<std::string>()),
                       {.reason = item.at("reason"), .author = is_users ? Author::user : Author::shipped}});
    }
    return all;
}

void read_choices(const Json& profile, Expectations& expected) {
    for (const auto& [name, why] : named_at<std::string>(profile, "/units/disable")) {
        if (const auto unit = UnitName::parse(name)) expected.disabled.push_back({*unit, why});
    }
    expected.enabled = named_at<std::string>(profile, "/units/enable");
    expected.needs_cloud = named_at<std::string>(profile, "/verifier/needs_cloud");
    expected.blocked = named_at<ModuleName>(profile, "/modules/block");
    expected.own_drivers = named_at<ModuleName>(profile, "/modules/initramfs");
    std::erase_if(expected.own_drivers, [](const auto& driver) { return driver.why.author != Author::user; });
    const auto options = profile.at("modules").value("options", Json::object());
    for (const auto& module : options.items()) {
        for (const auto& option : module.value().items()) {
            expected.options.push_back({.module = ModuleName(module.key()),
                                        .name = option.key(),
                                        .value = option.value().at("value"),
                                        .why = {option.value().at("reason")}});
        }
    }
    expected.arguments = {.add = named_at<std::string>(profile, "/kernel/arguments/add"),
                          .remove = named_at<std::string>(profile, "/kernel/arguments/remove")};
    expected.labels = profile.value("labels", Settings());
}

}  // namespace

Expectations Expectations::read(const GuestReader& root) {
    const auto* const remedy = "restore it, or replace this node with a freshly baked one";
    const auto text = root.read(GuestPath(layout::manifest), 64 * mib);
    const auto manifest = parse_json(text.value_or(""));
    if (text && manifest.is_discarded())
        throw bad_input(std::string(layout::manifest) + " is damaged: " + why_not_json(*text), remedy);
    Expectations expected;
    try {
        const auto& profile = manifest.at("profile");
        const auto& modules = profile.at("modules");
        expected.profile = manifest.at("name");
        for (const auto& item : modules.at("load"))
            expected.load.push_back({ModuleName(item.at("name").get<std::string>()), {item.at("reason")}});
        expected.modules = expected.load;
        for (const auto& item : modules.at("require"))
            expected.modules.push_back({ModuleName(item.at("name").get<std::string>()), {item.at("reason")}});
        if (modules.contains("package")) expected.module_package = modules.at("package").at("name");
        for (const auto& item : profile.at("sysctls").items()) {
            expected.sysctls.push_back(
                {{SysctlKey(item.key()), item.value().at("value")}, {item.value().at("reason")}});
        }
        for (const auto& item : profile.at("units").at("mask"))
            expected.masked.push_back({item.at("name"), {item.at("reason")}});
        read_choices(profile, expected);
        expected.firewall_mode = profile.at("firewall").at("mode");
        expected.ruleset_fnv1a = manifest.at("ruleset_fnv1a");
        if (profile.at("verifier").contains("cilium_settle"))
            expected.cilium_settle = profile.at("verifier").at("cilium_settle").get<int>();
        for (const auto& item : profile.value("hazards", Json::array()))
            expected.hazards.push_back(hazard_from_manifest(item));
        if (manifest.contains("kubernetes"))
            expected.kubernetes = BakedKubernetes::from_manifest(manifest["kubernetes"]);
        for (const auto& item : manifest.value("images", Json::array()))
            expected.images.push_back(BakedImage::from_manifest(item));
        for (const auto& item : manifest.at("files")) {
            if (item.at("type") == "file") expected.files.emplace_back(item.at("path").get<std::string>());
        }
    } catch (const Json::exception&) {
        throw bad_input(std::string(layout::manifest) + " is missing or damaged", remedy);
    }
    return expected;
}

}  // namespace imagebake::verifier
