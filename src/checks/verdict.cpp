#include "checks/verdict.h"

#include <fmt/core.h>

#include "plan/projection.h"
#include "survey/signature.h"

namespace imagebake {

Baseline baseline_of(const MountedDisk& disk) { return {.device_entries = entries_naming_devices(disk.guest)}; }

void remember_initramfs(MountedDisk& disk, Baseline& baseline) {
    const auto* first = baseline.initramfs.empty() ? default_kernel(disk.survey.kernels) : nullptr;
    if (first != nullptr) baseline.kernel_was_signed = has_signature(disk.guest, *first);
    for (const auto& kernel : disk.survey.kernels) {
        if (!baseline.initramfs.contains(kernel.release))
            baseline.initramfs[kernel.release] = disk.initramfs.read(kernel);
    }
}

Findings judge_as_it_is(Guest& guest, const Survey& survey, const Goal& goal, const Answers& answers,
                        bool manifest_is_for_goal, Run& run) {
    const Step step(run, "Check");
    const auto policy = survey.manifest ? LabelPolicy::read(guest, run.scratch()) : std::nullopt;
    InitramfsReader initramfs(guest, run.scratch());
    return judge(guest, survey, goal, answers,
                 {.phase = Phase::found,
                  .initramfs = initramfs,
                  .mounted = &guest,
                  .policy = policy ? &*policy : nullptr,
                  .manifest_is_for_goal = manifest_is_for_goal});
}

Findings judge_as_planned(MountedDisk& disk, Baseline& baseline, const Goal& goal, const Answers& answers,
                          const Draft& draft) {
    const auto& edits = draft.files.edits;
    const bool edits_boot = std::any_of(edits.begin(), edits.end(), [](const Edit& edit) {
        const auto& path = edit.subject().path;
        const bool is_setting = has(path.str(), "/grub") || path.is_within("/boot/loader"_guest);
        return path.is_within("/boot"_guest) && !is_setting;
    });
    if (edits_boot) remember_initramfs(disk, baseline);
    const Projection planned(disk.guest, draft.all_edits);
    InitramfsReader planned_initramfs(planned, disk.run.scratch());
    auto findings = judge(planned, draft.survey, goal, answers,
                          {.phase = Phase::planned,
                           .initramfs = edits_boot ? planned_initramfs : disk.initramfs,
                           .baseline = &baseline,
                           .coming = draft.coming,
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

Findings judge_as_baked(MountedDisk& disk, const Baseline& baseline, const Goal& goal, const Answers& answers) {
    const Step step(disk.run, "Check the result");
    disk.guest.settle();
    disk.survey = survey_again(disk.survey, disk.guest, baseline.edited, disk.run.scratch());
    auto findings = judge(disk.guest, disk.survey, goal, answers,
                          {.phase = Phase::baked,
                           .initramfs = disk.initramfs,
                           .mounted = &disk.guest,
                           .policy = disk.policy ? &*disk.policy : nullptr,
                           .baseline = &baseline,
                           .manifest_is_for_goal = true});
    const auto* const suspect =
        baseline.ran_programs ? "a hook or a package's script may have done that; -v shows their output\n" : "";
    std::vector<Problem> problems;
    for (const auto& finding : findings) {
        if (finding.holds()) continue;
        problems.push_back({fmt::format("the baked image fails check {}:\n{}", finding.check, finding.detail),
                            trim(suspect + finding.remedy)});
    }
    if (!problems.empty()) throw FailedChecks(problems, findings);
    return findings;
}

}  // namespace imagebake
