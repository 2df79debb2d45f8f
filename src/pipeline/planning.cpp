#include "pipeline/planning.h"

#include "pipeline/verdict.h"
#include "plan/cautions.h"
#include "plan/needs.h"
#include "plan/projection.h"
#include "survey/privacy.h"

namespace imagebake {

namespace {

bool is_done(const Transaction& transaction, const Survey& survey) {
    const auto installed = survey.packages->installed();
    const auto is_there = [&](const auto& step) { return contains(installed, step.package); };
    return std::all_of(transaction.installs.begin(), transaction.installs.end(), is_there) &&
           std::none_of(transaction.removals.begin(), transaction.removals.end(), is_there);
}

Coming what_comes(const Survey& survey, const Goal& goal, const Plan& plan, const PackageNeeds& needed,
                  bool is_solved) {
    Coming coming{.requests = needed.install, .boot_files = !plan.boot.empty(), .hooks = !plan.hooks.empty()};
    if (is_solved) {
        const bool is_pending = !is_done(plan.packages, survey);
        coming.packages = is_pending || needed.are_unmet();
        coming.removals = is_pending && !plan.packages.removals.empty();
        coming.kernels = is_pending && plan.packages.changes_kernels();
        return coming;
    }
    const auto& kernels = needed.kernels;
    coming.kernels = goal.profile.kernel.kind() == KernelChoice::Kind::latest || !kernels.removed.empty() ||
                     (kernels.wanted && find_kernel(survey, *kernels.wanted) == nullptr);
    coming.packages = coming.kernels || needed.are_unmet() || goal.profile.seeks_newest();
    const auto is_users = [&](const PackageSpec& spec) {
        return spec.why.author == Author::user && !is_satisfied(survey, spec);
    };
    // What the user installs may take the place of another package.
    coming.removals = std::any_of(goal.profile.packages.begin(), goal.profile.packages.end(), is_users);
    return coming;
}

}  // namespace

Draft draft_plan(Image& image, const Goal& goal, const std::optional<Transaction>& solved) {
    auto plan = make_plan(image.guest, image.survey, goal, solved);
    const auto edits = plan.all_edits();
    const Projection planned(image.guest, edits);
    for (auto& edit : plan.edits) {
        const auto& path = edit.subject().path;
        edit.is_shut_away = !lies_in_the_open(planned, path) || (edit.before && !lies_in_the_open(image.guest, path));
    }
    const auto survey = survey_again(image.survey, planned, paths_of(edits), image.scratch);
    auto needed = needed_packages(planned, survey, goal);
    plan.boot = plan_boot_change(image.guest, survey, goal, plan.edits, plan.packages, image.initramfs);
    const auto coming = what_comes(survey, goal, plan, needed, solved.has_value());

    auto refusals = firewalls_turned_off_unasked(image.guest, goal.profile);
    append(refusals, dismantled_unasked(image.survey.manifest, goal.profile));
    append(refusals, plan.stale_hooks);
    if (!coming.packages) append(refusals, plan.unknown);
    if (!refusals.empty()) throw Error(ExitStatus::unmet, refusals);
    auto findings = judge_as_planned(image, planned, survey, goal, plan, coming);

    append(plan.warnings, plan_warnings(image.guest, planned, survey, goal.profile, plan.packages));
    return {.plan = std::move(plan),
            .needed = std::move(needed),
            .findings = std::move(findings),
            .awaits_packages = coming.packages};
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
                              boot_sizes(image.guest, image.survey.kernels, plan.packages), plan.boot.initramfs.size(),
                              {.place = image.guest.resolve(GuestPath(usual_store)), .blobs = plan.images.new_blobs()});
    return plan;
}

}  // namespace imagebake
