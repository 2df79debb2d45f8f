#include "check/judge.h"

#include <array>

#include "check/checks.h"
#include "core/interrupt.h"

namespace imagebake {
namespace {

struct Check {
    std::string_view name;
    Finding (*run)(const Case&);
    bool awaits_programs = false;  // a package or a hook may be what makes it hold
};

constexpr std::array<Check, 17> image_checks{{
    {.name = check_name::modules_present, .run = check_modules_present},
    {.name = check_name::modules_loaded, .run = check_modules_loaded, .awaits_programs = true},
    {.name = check_name::conntrack_sysctl, .run = check_conntrack_sysctl, .awaits_programs = true},
    {.name = check_name::ipset, .run = check_ipset, .awaits_programs = true},
    {.name = check_name::forwarding, .run = check_forwarding},
    {.name = check_name::sysctls, .run = check_other_sysctls},
    {.name = check_name::units_masked, .run = check_units_masked},
    {.name = check_name::firewall_table, .run = check_firewall_table, .awaits_programs = true},
    {.name = check_name::nft_sets, .run = check_nft_sets},
    {.name = check_name::foreign_input_drop, .run = check_foreign_input_drop},
    {.name = check_name::next_kernel, .run = check_next_kernel, .awaits_programs = true},
    {.name = "packages", .run = check_packages, .awaits_programs = true},
    {.name = "verifier", .run = check_verifier},
    {.name = "files", .run = check_files},
    {.name = "labels", .run = check_labels},
    {.name = "boot-entries", .run = check_boot_entries, .awaits_programs = true},
    {.name = "initramfs", .run = check_initramfs, .awaits_programs = true},
}};

Finding run_check(const Check& check, const Case& image) {
    if (check.awaits_programs && (image.view.has_coming_hooks || !image.view.coming_packages.empty()))
        return {Outcome::not_applicable, "it is known only once the packages and hooks have run"};
    try {
        return check.run(image);
    } catch (const Error& error) {
        stop_if_requested();
        if (error.status() == ExitStatus::host_failed) throw;
        return {.outcome = Outcome::could_not_check, .detail = error.message(), .remedy = error.hint()};
    }
}

}  // namespace

Findings judge(const GuestReader& image, const Survey& survey, const Goal& goal, const View& view) {
    Findings findings;
    for (const auto& check : image_checks) {
        findings.push_back(run_check(check, {.files = image, .survey = survey, .goal = goal, .view = view}));
        findings.back().check = check.name;
    }
    return findings;
}

}  // namespace imagebake
