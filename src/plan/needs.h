#pragma once

#include "node/missing_modules.h"
#include "plan/goal.h"
#include "survey/survey.h"

namespace imagebake {

/// The profile's modules, to be proven on an image. The result refers to its arguments.
[[nodiscard]] WantedModules wanted_modules(const GuestReader& image, const Survey& survey, const Profile& profile);

[[nodiscard]] bool is_installed(const Survey& survey, const ModulePackage& package);
/// Whether the image has it, or its manifest says that the package which provides the name is all there is.
[[nodiscard]] bool is_satisfied(const Survey& survey, const std::string& package);

/// The packages that the profile names and the image lacks, and those that hold its missing modules.
[[nodiscard]] std::vector<PackageRequest> needed_packages(const GuestReader& image, const Survey& survey,
                                                          const Goal& goal);

}  // namespace imagebake
