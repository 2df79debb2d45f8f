#include "pipeline/verdict.h"

#include <fmt/core.h>

namespace imagebake {

Findings judge_as_it_is(Guest& guest, const Survey& survey, const Goal& goal, bool manifest_is_for_goal,
                        const Scratch& scratch) {
    const log::Step step("Check");
    const auto policy = survey.manifest ? LabelPolicy::read(guest, scratch) : std::nullopt;
    InitramfsReader initramfs(guest, scratch);
    return judge(guest, survey, goal,
                 {.phase = Phase::found,
                  .initramfs = initramfs,
                  .mounted = &guest,
                  .policy = policy ? &*policy : nullptr,
                  .manifest_is_for_goal = manifest_is_for_goal});
}

Findings judge_as_planned(Image& image, const GuestReader& planned, const Survey& survey, const Goal& goal,
                          const Plan& plan, const Coming& coming) {
    const bool edits_boot = std::any_of(plan.edits.begin(), plan.edits.end(), [](const Edit& edit) {
        const auto& path = edit.subject().path;
        const bool is_setting = has(path.str(), "/grub") || path.is_within("/boot/loader"_guest);
        return path.is_within("/boot"_guest) && !is_setting;
    });
    if (edits_boot) image.remember_initramfs();
    InitramfsReader planned_initramfs(planned, image.scratch);
    auto findings = judge(planned, survey, goal,
                          {.phase = Phase::planned,
                           .initramfs = edits_boot ? planned_initramfs : image.initramfs,
                           .baseline = &image.baseline,
                           .coming = coming,
                           .manifest_is_for_goal = true});
    std::vector<Problem> problems;
    std::vector<Problem> consequences;
    for (const auto& finding : findings) {
        if (finding.holds()) continue;
        append(problems, finding.causes);
        consequences.push_back(
            {fmt::format("the image as planned fails check {}:\n{}", finding.check, finding.detail), finding.remedy});
    }
    // One missing module fails several checks. Its cause says more than all of them.
    if (!consequences.empty()) throw FailedChecks(problems.empty() ? consequences : problems, findings);
    return findings;
}

Findings judge_as_baked(Image& image, const Goal& goal, const std::vector<BakedChange>& changes) {
    const log::Step step("Check the result");
    image.guest.settle();
    std::vector<GuestPath> edited;
    bool ran_programs = false;
    for (const auto& baked : changes) {
        if (baked.by == BakedChange::By::plan) edited.push_back(baked.change.path);
        if (baked.by == BakedChange::By::hook) image.baseline.by_hooks.insert(baked.change.path);
        if (baked.by == BakedChange::By::packages || baked.by == BakedChange::By::hook) ran_programs = true;
    }
    image.survey = survey_again(image.survey, image.guest, edited, image.scratch);
    auto findings = judge(image.guest, image.survey, goal,
                          {.phase = Phase::baked,
                           .initramfs = image.initramfs,
                           .mounted = &image.guest,
                           .policy = image.policy ? &*image.policy : nullptr,
                           .baseline = &image.baseline,
                           .manifest_is_for_goal = true});
    const auto* const suspect =
        ran_programs ? "a hook or a package's script may have done that; -v shows their output\n" : "";
    std::vector<Problem> problems;
    for (const auto& finding : findings) {
        if (finding.holds()) continue;
        problems.push_back({fmt::format("the baked image fails check {}:\n{}", finding.check, finding.detail),
                            trim(suspect + finding.remedy)});
    }
    if (!problems.empty()) throw FailedChecks(problems, findings);
    return findings;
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
