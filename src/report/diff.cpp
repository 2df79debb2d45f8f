#include "report/diff.h"

#include <fmt/core.h>

#include "core/layout.h"
#include "core/process.h"

namespace imagebake {

std::optional<std::string> showable_text(const std::optional<Entry>& entry) {
    if (!entry || entry->type != FileType::file) return "";
    if (!entry->content.is_at_hand() || entry->content.size() > 256 * kib || (entry->mode & 04U) == 0)
        return std::nullopt;
    auto text = entry->content.bytes();
    return contains(text, '\0') ? std::nullopt : std::optional(text);
}

std::string hunks_between(const std::string& before, const std::string& after, const Scratch& scratch) {
    // Most files are new, and an archive can hold thousands: they are not worth a process each.
    if (before.empty() && after.ends_with('\n')) {
        const auto added = split(after.substr(0, after.size() - 1), '\n');
        return fmt::format("@@ -0,0 +1{} @@\n+{}\n", added.size() == 1 ? "" : fmt::format(",{}", added.size()),
                           join(added, "\n+"));
    }
    write_file(scratch.path() / "before", before);
    write_file(scratch.path() / "after", after);
    const auto printed =
        run_program({"diff", "-u", "--label", "a", "--label", "b", scratch.path() / "before", scratch.path() / "after"})
            .out;
    return printed.substr(std::min(printed.find("@@"), printed.size()));
}

std::string unified_diff(const Edit& edit, const Scratch& scratch) {
    const auto before = showable_text(edit.before);
    const auto after = showable_text(edit.after);
    const auto& path = edit.subject().path.str();
    if (edit.is_shut_away || !before || !after || before == after || path == layout::manifest) return {};
    const auto old_name = edit.before ? "a" + path : "/dev/null";
    const auto new_name = edit.after ? "b" + path : "/dev/null";
    return fmt::format("--- {}\n+++ {}\n{}", old_name, new_name, hunks_between(*before, *after, scratch));
}

}  // namespace imagebake
