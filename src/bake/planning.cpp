#include "bake/planning.h"

#include "bake/verdict.h"
#include "plan/cautions.h"
#include "plan/needs.h"
#include "plan/projection.h"

namespace imagebake {

Draft draft_plan(Image& image, const Goal& goal, const std::optional<Transaction>& solved) {
    auto plan = make_plan(image.guest, image.survey, goal, solved);
    const Projection planned(image.guest, plan.edits);
    const auto survey = survey_again(image.survey, planned, paths_of(plan.edits), image.scratch);
    auto needed = needed_packages(planned, survey, goal);

    auto refusals = firewalls_turned_off_unasked(image.guest, goal.profile);
    if (needed.empty()) append(refusals, plan.unknown);
    if (!refusals.empty()) throw Error(ExitStatus::unmet, refusals);
    auto findings = judge_as_planned(image, planned, survey, goal, plan, needed);

    append(plan.warnings, plan_warnings(image.guest, planned, survey, goal.profile, plan.packages));
    return {.plan = std::move(plan), .needed = std::move(needed), .findings = std::move(findings)};
}

Plan complete_plan(Image& image, Plan plan, std::optional<std::uint64_t> growth) {
    plan.growth = growth;
    if (image.policy) {
        std::map<GuestPath, FileType> unchanged;
        for (const auto& path : plan.owned) {
            if (const auto info = image.guest.lstat(path)) unchanged.emplace(path, info->type);
        }
        for (const auto& edit : plan.edits) unchanged.erase(edit.subject().path);
        plan.labels = wrong_labels(image.guest, *image.policy, unchanged);
    }
    plan.space = space_needed(image.survey.filesystems, plan.edits, plan.packages,
                              largest_initramfs(image.guest, image.survey.kernels));
    return plan;
}

}  // namespace imagebake
