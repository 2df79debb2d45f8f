#include "checks/judge.h"

#include <array>

#include "checks/checks.h"
#include "core/interrupt.h"

namespace imagebake {
namespace {

/// What a plan's packages and hooks mean for a check.
enum class Programs {
    cannot_help,
    hook_may_mend,  // so before the hooks have run, it warns at most
    may_satisfy,    // so before they have run, it is not known
};

struct Check {
    std::string_view name;
    Finding (*run)(const Case&);
    Programs programs = Programs::cannot_help;
    bool Coming::*waits_for = nullptr;  // while that is to come, it is not known either
};

template <const std::string_view& Name>
constexpr Check hazard_check{.name = Name,
                             .run = [](const Case& image) { return check_hazards(image, Name); },
                             .programs = Programs::hook_may_mend};

constexpr std::array<Check, 29> image_checks{{
    {.name = check_name::modules_present, .run = check_modules_present, .waits_for = &Coming::kernels},
    {.name = check_name::modules_loaded, .run = check_modules_loaded, .programs = Programs::may_satisfy},
    {.name = check_name::conntrack_sysctl, .run = check_conntrack_sysctl, .programs = Programs::may_satisfy},
    {.name = check_name::ipset, .run = check_ipset, .programs = Programs::may_satisfy},
    {.name = check_name::forwarding, .run = check_forwarding, .programs = Programs::hook_may_mend},
    {.name = check_name::sysctls, .run = check_other_sysctls, .programs = Programs::hook_may_mend},
    {.name = check_name::units_masked, .run = check_units_masked},
    {.name = check_name::firewall_table, .run = check_firewall_table, .programs = Programs::may_satisfy},
    {.name = check_name::nft_sets, .run = check_nft_sets},
    {.name = check_name::foreign_input_drop, .run = check_foreign_input_drop},
    {.name = check_name::next_kernel, .run = check_next_kernel, .programs = Programs::may_satisfy},
    {.name = "packages", .run = check_packages, .programs = Programs::may_satisfy},
    {.name = "verifier", .run = check_verifier},
    {.name = "files", .run = check_files},
    {.name = "labels", .run = check_labels},
    {.name = check_name::boot_entries,
     .run = check_boot_entries,
     .programs = Programs::hook_may_mend,
     .waits_for = &Coming::kernels},
    {.name = check_name::initramfs,
     .run = check_initramfs,
     .programs = Programs::may_satisfy,
     .waits_for = &Coming::boot_files},
    {.name = check_name::iptables_rules, .run = check_iptables_rules, .programs = Programs::hook_may_mend},
    {.name = check_name::kernel_arguments, .run = check_kernel_arguments, .programs = Programs::hook_may_mend},
    hazard_check<check_name::kernel_settings>,
    {.name = check_name::mounts, .run = check_mounts},
    hazard_check<check_name::swap>,
    hazard_check<check_name::services>,
    hazard_check<check_name::programs>,
    {.name = check_name::package_database, .run = check_package_database, .programs = Programs::hook_may_mend},
    {.name = check_name::identity, .run = check_identity, .programs = Programs::hook_may_mend},
    {.name = "kernel", .run = check_kernel, .programs = Programs::may_satisfy, .waits_for = &Coming::boot_files},
    {.name = check_name::module_settings, .run = check_module_settings, .programs = Programs::may_satisfy},
    {.name = check_name::units_disabled, .run = check_units_disabled, .programs = Programs::hook_may_mend},
}};

/// The checks that run the image's programs. They are left out where the goal has nothing for them to judge.
std::vector<Check> node_checks_for(const Case& image) {
    if (image.view.mounted == nullptr || !image.goal.needs_containerd()) return {};
    const Check images{.name = check_name::pinned_images, .run = check_pinned_images};
    if (!image.goal.profile.kubernetes.version) return {images};
    return {{.name = check_name::runtime, .run = check_runtime},
            {.name = check_name::cgroup_driver, .run = check_cgroup_driver},
            {.name = check_name::versions, .run = check_versions},
            images};
}

Finding run_check(const Check& check, const Case& image) {
    const auto& coming = image.view.coming;
    const bool may_be_satisfied = check.programs == Programs::may_satisfy && (coming.hooks || coming.packages);
    if (may_be_satisfied || (check.waits_for != nullptr && coming.*check.waits_for))
        return {Outcome::not_applicable, "it is known only once the packages and hooks have run"};
    try {
        auto finding = check.run(image);
        if (check.programs == Programs::hook_may_mend && (coming.hooks || coming.removals) &&
            finding.outcome == Outcome::fail) {
            finding.outcome = Outcome::warn;
            const std::string mender = coming.hooks ? "a hook" : "a package's removal";
            for (auto& cause : finding.causes) cause.message += ". The bake fails unless " + mender + " mends that";
        }
        return finding;
    } catch (const Error& error) {
        stop_if_requested();
        if (error.status() == ExitStatus::host_failed) throw;
        return {.outcome = Outcome::could_not_check, .detail = error.message(), .remedy = error.hint()};
    }
}

}  // namespace

Findings judge(const GuestReader& image, const Survey& survey, const Goal& goal, const View& view) {
    const Case subject{.files = image, .survey = survey, .goal = goal, .view = view};
    Findings findings;
    std::vector checks(image_checks.begin(), image_checks.end());
    checks.push_back({.name = check_name::configuration, .run = check_configuration});
    append(checks, node_checks_for(subject));
    for (const auto& check : checks) {
        findings.push_back(run_check(check, subject));
        findings.back().check = check.name;
    }
    return findings;
}

}  // namespace imagebake
