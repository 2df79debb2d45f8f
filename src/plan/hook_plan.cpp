#include "plan/hook_plan.h"

#include <fmt/core.h>

#include "plan/needs.h"

namespace imagebake {
namespace {

/// All that this bake changes beneath the hooks of an earlier one.
Strings changes_beneath(const Survey& survey, const Goal& goal, const std::vector<Edit>& edits,
                        const Answers& answers) {
    std::map<GuestPath, const Manifest::File*> baked;
    for (const auto& file : survey.manifest->files) baked.emplace(file.entry.path, &file);
    Strings changes;
    for (const auto& edit : edits) {
        const auto old = baked.find(edit.subject().path);
        const auto* was = old == baked.end() ? nullptr : old->second;
        const bool only_mends = was != nullptr && edit.after && edit.after->same_as(was->entry);
        const bool is_users = edit.is_users || (was != nullptr && was->is_payload);
        if (is_users && !only_mends && edit.subject().type != FileType::directory)
            changes.push_back(edit.subject().path.str());
    }
    const auto packages = answers.transaction();
    for (const auto& install : packages.installs) changes.push_back("package " + install.package.name);
    for (const auto& removal : packages.removals) changes.push_back("package " + removal.package.name);
    const auto* current = default_kernel(survey.kernels);
    if (const auto wanted = wanted_kernel(survey, goal, answers);
        wanted && current != nullptr && wanted != current->release)
        changes.emplace_back("the default kernel");
    return changes;
}

Problem stale_hook(const std::string& name, const Strings& changes, const std::string& way_out) {
    return {fmt::format("hook '{}' ran before this bake's change to {}, so what it made may be out of date", name,
                        join_some(changes, 3)),
            "bake the vendor's image again; or " + way_out};
}

}  // namespace

HookPlan plan_hooks(const Survey& survey, const Goal& goal, const std::vector<Edit>& edits, const Answers& answers) {
    auto done = survey.manifest ? survey.manifest->hooks : std::vector<Manifest::Hook>();
    const auto changes = done.empty() ? Strings() : changes_beneath(survey, goal, edits, answers);
    const std::string say_so = "give the hook 'rerun: true' to run it again, or 'rerun: false' if it need not";
    HookPlan plan;
    for (const auto& hook : goal.payload.hooks) {
        const auto fingerprint = hook.fingerprint();
        plan.records.push_back(
            {.name = hook.public_name, .sha256 = fingerprint, .rerun = hook.rerun, .from = hook.why.origin.name});
        const auto ran =
            std::find_if(done.begin(), done.end(), [&](const auto& old) { return old.sha256 == fingerprint; });
        if (ran == done.end()) {
            plan.due.push_back(hook);
            continue;
        }
        done.erase(ran);
        if (hook.rerun == true && !(changes.empty() && plan.due.empty())) plan.due.push_back(hook);
        if (hook.rerun || changes.empty()) continue;
        plan.stale.push_back(stale_hook(hook.public_name, changes, say_so));
        plan.stale.back().where = hook.why.where;
    }
    if (!goal.extends_manifest) return plan;

    // Of the other hooks there is only the manifest's record.
    std::erase_if(done, [&](const Manifest::Hook& old) { return contains(goal.profile.read_anew, old.from); });
    plan.records.insert(plan.records.begin(), done.begin(), done.end());
    for (const auto& old : done) {
        if (changes.empty() || old.rerun == false) continue;
        plan.stale.push_back(
            stale_hook(old.name, changes, "pass the profile that holds it" + (old.rerun ? "" : ", and " + say_so)));
    }
    return plan;
}

}  // namespace imagebake
