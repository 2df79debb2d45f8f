#pragma once

#include "system/arguments.h"
#include "system/scene.h"

// What a disk and a running node judge alike, once each has made its `Scene` and found its own faults.
namespace imagebake {

[[nodiscard]] inline Finding judge_hazards(const Scene& scene, const std::vector<Hazard>& hazards,
                                           std::string_view check) {
    return weigh(find_hazards(scene, hazards, check), no_hazard_text(hazards, check));
}

[[nodiscard]] inline Finding judge_mounts(const Scene& scene, const std::vector<Hazard>& hazards, Faults faults) {
    append(faults, find_hazards(scene, hazards, check_name::mounts));
    return weigh(faults, "none hides a baked file or has a harmful option");
}

/// `departures` are those of the command lines from the rules.
[[nodiscard]] inline Finding judge_kernel_arguments(const Scene& scene, const std::vector<Hazard>& hazards,
                                                    const ArgumentRules& rules, const Faults& departures) {
    auto faults = find_hazards(scene, hazards, check_name::kernel_arguments);
    append(faults, departures);
    const auto fine = no_hazard_text(hazards, check_name::kernel_arguments);
    return weigh(faults, rules.empty() ? fine : "as the profile wants them; " + fine);
}

/// For a check that is about one module, which the profile has dropped.
[[nodiscard]] inline Finding module_is_not_wanted(const std::string& module) {
    return {Outcome::not_applicable, "the profile does not load " + module};
}

}  // namespace imagebake
