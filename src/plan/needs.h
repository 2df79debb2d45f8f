#pragma once

#include "plan/goal.h"
#include "survey/survey.h"
#include "system/missing_modules.h"

namespace imagebake {

/// The package that holds a kernel's less common modules, if the profile names one and this kernel has it.
[[nodiscard]] std::optional<ModulePackage> module_package_of(const Profile& profile, const KernelRelease& release);
/// The profile's modules, to be proven on an image. The result refers to its arguments.
[[nodiscard]] WantedModules wanted_modules(const GuestReader& image, const Survey& survey, const Profile& profile);

[[nodiscard]] bool is_installed(const Survey& survey, const ModulePackage& package);
/// Whether the image is as the entry wants it, apart from a hold. A package that merely provides a name will do if the
/// manifest says that it is all there is.
[[nodiscard]] bool is_satisfied(const Survey& survey, const PackageSpec& package);
/// The kernel that is to be the default, if the profile chooses one.
[[nodiscard]] std::optional<KernelRelease> wanted_kernel(const Survey& survey, const Goal& goal,
                                                         const Answers& answers);
[[nodiscard]] const Kernel* find_kernel(const Survey& survey, const KernelRelease& release);
/// What the profile asks of packages and kernels, and the packages that hold missing modules.
[[nodiscard]] PackageNeeds needed_packages(const GuestReader& image, const Survey& survey, const Goal& goal,
                                           const Answers& answers);

}  // namespace imagebake
