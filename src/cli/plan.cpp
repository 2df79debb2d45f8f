#include <fmt/core.h>

#include "cli/commands.h"
#include "cli/session.h"
#include "core/layout.h"
#include "core/process.h"
#include "report/render.h"

namespace imagebake {
namespace {

/// A file's text, unless it is large, binary, or kept from other users and so perhaps a secret.
std::optional<std::string> showable_text(const std::optional<Entry>& entry) {
    if (!entry || entry->type != FileType::file) return "";
    if (!entry->content.is_at_hand() || entry->content.size() > 256 * kib || (entry->mode & 04U) == 0)
        return std::nullopt;
    auto text = entry->content.bytes();
    return contains(text, '\0') ? std::nullopt : std::optional(text);
}

std::string unified_diff(const Step& step, const Scratch& scratch) {
    const auto before = showable_text(step.before);
    const auto after = showable_text(step.after);
    const auto& path = step.subject().path.str();
    if (!before || !after || before == after || path == layout::manifest) return {};
    const auto old_name = step.before ? "a" + path : "/dev/null";
    const auto new_name = step.after ? "b" + path : "/dev/null";
    // Most files are new, and an archive can hold thousands: they are not worth a process each.
    if (before->empty() && after->ends_with('\n')) {
        const auto added = split(after->substr(0, after->size() - 1), '\n');
        return fmt::format("--- {}\n+++ {}\n@@ -0,0 +1{} @@\n+{}\n", old_name, new_name,
                           added.size() == 1 ? "" : fmt::format(",{}", added.size()), join(added, "\n+"));
    }
    write_file(scratch.path() / "before", *before);
    write_file(scratch.path() / "after", *after);
    return run({"diff", "-u", "--label", old_name, "--label", new_name, scratch.path() / "before",
                scratch.path() / "after"})
        .out;
}

std::string describe_entry(const Entry& entry) {
    if (entry.type == FileType::link) return "link to " + entry.target;
    return fmt::format("{} {:04o} {}:{}{}", name_of(entry.type), entry.mode, entry.uid, entry.gid,
                       entry.type == FileType::file ? ", " + human_size(entry.content.size()) : "");
}

std::string plan_text(const Preparation& bake, const Scratch& scratch) {
    if (bake.changes_nothing())
        return "Nothing to change: the image already meets profile " + bake.recipe.profile.name + ".\n";
    std::string text;
    if (!bake.packages.empty()) {
        std::uint64_t download = 0;
        for (const auto& install : bake.packages) download += install.download_size;
        text += fmt::format("Install {} ({} to fetch):\n{}", count_of(bake.packages.size(), "package"),
                            human_size(download), packages_text(bake.packages));
        for (const auto& problem : bake.plan.unknown)
            text += "  ? " + problem.message + " yet, so these must bring it\n";
        text += "  What they change is known only afterwards; the files below are then planned again.\n\n";
    }
    for (const auto& step : bake.plan.steps) {
        const auto was = step.before && step.after ? "; was " + describe_entry(*step.before) : "";
        text += fmt::format("{} {} ({}{})\n    {}\n", mark_of(step.change().kind), step.subject().path.str(),
                            describe_entry(step.subject()), was, step.reason);
        for (const auto& line : lines(unified_diff(step, scratch))) text += "      " + line + "\n";
    }
    for (const auto& [path, label] : bake.relabel)
        text += fmt::format("~ {}\n    gets the label {}\n", path.str(), label);
    for (const auto& hook : bake.plan.hooks) text += fmt::format("! run hook {}\n    {}\n", hook.name, hook.reason);
    text += "\n";
    for (const auto& need : bake.space) {
        text += fmt::format("Space on {}: {} needed, {} free\n", need.filesystem.mount_point.str(),
                            human_size(need.bytes), human_size(need.filesystem.free_bytes));
    }
    return text;
}

Json plan_document(const Preparation& bake, const Scratch& scratch) {
    Json document{{"schema", schema_version},
                  {"changed", !bake.changes_nothing()},
                  {"system", system_json(bake.baker->system())},
                  {"profile_name", bake.recipe.profile.name},
                  {"packages", packages_json(bake.packages)},
                  {"changes", Json::array()},
                  {"hooks", texts(bake.plan.hooks, [](const Hook& hook) { return hook.public_name; })},
                  {"space", Json::array()},
                  {"warnings", problems_json(bake.plan.warnings)}};
    for (const auto& step : bake.plan.steps) {
        document["changes"].push_back(change_json({step.change(), "plan", step.reason}));
        document["changes"].back()["diff"] = unified_diff(step, scratch);
    }
    for (const auto& [path, label] : bake.relabel)
        document["changes"].push_back(
            {{"path", path.str()}, {"change", "changed"}, {"by", "labels"}, {"reason", "gets the label " + label}});
    for (const auto& need : bake.space) {
        document["space"].push_back({{"mount_point", need.filesystem.mount_point.str()},
                                     {"needed", need.bytes},
                                     {"free", need.filesystem.free_bytes}});
    }
    return document;
}

}  // namespace

ExitStatus run_plan(const Options& options) {
    check_before_starting(options);
    const Scratch scratch;
    Session session(options, open_input(options.image, options.input, scratch), scratch);
    const Preparation bake(options, session, scratch);
    if (!options.json) print(plan_text(bake, scratch));
    require_space(bake.space);
    if (options.json) print(dump(plan_document(bake, scratch)));
    for (const auto& warning : bake.plan.warnings) log::warn(warning);
    if (!options.write_lock.empty()) write_file(options.write_lock, bake.lock.text());
    return options.exit_code && (!bake.changes_nothing() || options.grow != 0) ? ExitStatus::unmet : ExitStatus::ok;
}

}  // namespace imagebake
