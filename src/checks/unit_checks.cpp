// The units that are masked, and those of our own: the firewall's and the verifier's.
#include <fmt/core.h>

#include "checks/case.h"
#include "core/layout.h"
#include "firewall/ruleset.h"
#include "survey/firewalls.h"
#include "system/overrides.h"
#include "system/units.h"

namespace imagebake {
namespace {

const char* unmasked_standing(const UnitState& unit) {
    if (!unit.file) return "is not masked, so a later install would start it";
    return unit.links.empty() ? "is not masked" : "is enabled";
}

Strings unit_faults(const Case& image, std::string_view name) {
    const auto unit = read_unit(image.files, UnitName::parse(name).value());
    if (unit.masked) return {fmt::format("{} is masked", name)};
    if (!unit.file) return {fmt::format("{} is not installed", name)};
    if (unit.links.empty()) return {fmt::format("{} is not enabled", name)};
    return {};
}

Strings ruleset_faults(const Case& image) {
    auto faults = unit_faults(image, layout::firewall_unit);
    const auto text = image.files.read(GuestPath(layout::ruleset));
    // An image is held to the rules that it was baked with, which another version may have spelled differently.
    if (!text) {
        faults.push_back(fmt::format("{} is missing", layout::ruleset));
    } else if (!image.view.manifest_is_for_goal && *text != render_ruleset(image.goal.profile.firewall)) {
        faults.push_back(fmt::format("{} does not hold this profile's rules", layout::ruleset));
    }
    if (!image.files.is(FileType::file, "/usr/sbin/nft"_guest)) faults.emplace_back("nft is not installed");
    return faults;
}

}  // namespace

Finding check_units_masked(const Case& image) {
    const auto& units = image.goal.profile.mask;
    Strings faults;
    for (const auto& [name, why] : units) {
        const auto unit = read_unit(image.files, name);
        if (!unit.masked) faults.push_back(fmt::format("{} {}: {}", name.str(), unmasked_standing(unit), why.reason));
    }
    return finding_of(faults, count_of(units.size(), "unit") + " masked", bake_it);
}

Finding check_units_disabled(const Case& image) {
    return check_disabled(image.files, image.goal.profile.disable, [](const UnitName&) { return bake_it; });
}

Finding check_firewall_table(const Case& image) {
    const auto& firewall = image.goal.profile.firewall;
    if (firewall.mode() == FirewallMode::none) return {Outcome::not_applicable, "the firewall mode is none"};
    if (const auto faults = ruleset_faults(image); !faults.empty()) return finding_of(faults, "", bake_it);

    std::optional<FirewallMode> chosen;
    try {
        chosen = read_mode_override(image.files);
    } catch (const Error& error) {
        if (error.status() != ExitStatus::bad_input) throw;
        return finding_of({error.message()}, "", "mend or remove that file");
    }
    const auto mode = "mode " + (chosen ? name_of(*chosen) + ", by override" : name_of(firewall.mode()));
    if (image.phase == Phase::planned) return {Outcome::pass, mode + "; nft tries the ruleset once it is written"};
    if (const auto complaint = image.guest().try_ruleset())
        return finding_of({"nft rejects the ruleset:\n" + *complaint}, "", "mend the file that it names");
    return {Outcome::pass, "nft accepts the ruleset; " + mode};
}

/// Only the node sees its sets as the kernel holds them. Here the baked text tells.
Finding check_nft_sets(const Case& image) {
    const auto ruleset = image.files.read(GuestPath(layout::ruleset));
    if (!ruleset) return {Outcome::not_applicable, "the image has no host ruleset"};
    if (!has(*ruleset, "type ipv4_addr")) return {Outcome::pass, "the host ruleset's sets suit the nft of any pod"};
    return {.outcome = Outcome::fail,
            .detail = fmt::format(
                "{} declares sets by 'type': once nft 1.1.2 or later has loaded them, kube-proxy's nft crashes",
                layout::ruleset),
            .remedy = "bake the image again"};
}

Finding check_foreign_input_drop(const Case& image) {
    const auto faults = texts(find_other_firewalls(image.files),
                              [](const auto& other) { return other.where.str() + ": " + other.evidence; });
    return finding_of(faults, "no other firewall is set up",
                      "let the profile mask it, or open the cluster's traffic in it too");
}

Finding check_verifier(const Case& image) {
    auto faults = unit_faults(image, layout::verifier_unit);
    if (!image.files.is(FileType::file, GuestPath(layout::verifier)))
        faults.push_back(std::string(layout::verifier) + " is missing");
    return finding_of(faults, "it runs at each boot", bake_it);
}

}  // namespace imagebake
