#include "trial/verdict.h"

namespace imagebake {

DiskBus choose_disk_bus(const Survey& survey, InitramfsReader& initramfs, const BootOptions& options,
                        const ProfileLibrary& library) {
    if (options.bus) return *options.bus;
    std::vector<ModuleName> cloud_drivers;
    if (survey.manifest) {
        const auto profile = library.resolve_baked({}, survey.manifest->name, survey.manifest->profile);
        for (const auto& driver : profile.initramfs) cloud_drivers.push_back(driver.what);
    }
    return choose_bus(cloud_drivers, [&](const ModuleName& driver) {
        return std::any_of(survey.kernels.begin(), survey.kernels.end(), [&](const Kernel& kernel) {
            return kernel.is_default && has_early_driver(kernel, survey.modules_of(kernel), initramfs, driver);
        });
    });
}

std::vector<Problem> require_boot_passed(const BootResult& boot, const Findings& of_image) {
    auto findings = boot_findings(boot);
    if (!failed_checks(findings).empty()) {
        std::erase_if(findings, [](const Finding& finding) { return finding.outcome == Outcome::pass; });
        throw unmet("the baked image failed its boot test, and was not published:\n" + trim(findings_text(findings)));
    }
    for (const auto& known : of_image) {
        if (known.outcome == Outcome::warn)
            std::erase_if(findings, [&](const Finding& finding) { return finding.check == known.check; });
    }
    return warnings_of(findings);
}

}  // namespace imagebake
