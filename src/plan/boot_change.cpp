#include "plan/boot_change.h"

#include "core/layout.h"
#include "plan/boot_settings.h"
#include "plan/generalize.h"
#include "plan/needs.h"

namespace imagebake {
namespace {

/// The modules whose options or blocks change. An initramfs has its own copy of those.
std::set<ModuleName> resettled_modules(const GuestReader& image, const std::vector<Edit>& edits) {
    std::set<ModuleName> modules;
    const auto place = image.resolve_parent(GuestPath(layout::modprobe));
    const auto lines_of = [](const std::optional<Entry>& entry) {
        return entry && entry->content.is_at_hand() ? lines(entry->content.bytes()) : Strings();
    };
    for (const auto& edit : edits) {
        if (edit.subject().path != place) continue;
        const auto before = lines_of(edit.before);
        const auto after = lines_of(edit.after);
        auto both = before;
        append(both, after);
        for (const auto& line : both) {
            const auto fields = words(line);
            if (fields.size() > 1 && fields[0] != "#" && contains(before, line) != contains(after, line))
                modules.emplace(fields[1]);
        }
    }
    return modules;
}

bool needs_new_initramfs(const Kernel& kernel, const ModuleIndex& index, const Profile& profile,
                         const std::set<ModuleName>& resettled, InitramfsReader& initramfs) {
    const auto is_missing = [&](const auto& driver) {
        return index.knows(driver.what) && !has_early_driver(kernel, index, initramfs, driver.what);
    };
    const auto is_inside = [&](const ModuleName& module) { return initramfs.read(kernel).modules.contains(module); };
    const bool is_outdated = std::any_of(profile.initramfs.begin(), profile.initramfs.end(), is_missing) ||
                             std::any_of(resettled.begin(), resettled.end(), is_inside);
    return is_outdated && initramfs.read(kernel).trouble.empty();
}

}  // namespace

bool is_boot_setting(const GuestReader& image, const GuestPath& resolved) {
    const std::array settings{layout::modprobe, layout::grub_settings};
    return std::any_of(settings.begin(), settings.end(), [&](std::string_view path) {
        return image.resolve_parent(GuestPath(path)).is_within(resolved);
    });
}

BootChange plan_boot_change(const GuestReader& image, const Survey& survey, const Goal& goal,
                            const std::vector<Edit>& edits, const Answers& answers, InitramfsReader& initramfs) {
    BootChange change;
    const auto packages = answers.transaction();
    const auto resettled = resettled_modules(image, edits);
    for (const auto& kernel : survey.kernels) {
        const bool counts = kernel.is_in(goal.kernels) && !contains(packages.removed_kernels, kernel.release);
        if (!counts || kernel.initramfs.empty()) continue;
        if (needs_new_initramfs(kernel, survey.modules_of(kernel), goal.profile, resettled, initramfs))
            change.initramfs.insert(kernel.release);
    }
    if (goal.profile.generalize.value_or(false)) {
        std::set<GuestPath> wanted;
        for (const auto& file : goal.payload.files) wanted.insert(file.entry.path);
        if (goal.extends_manifest && survey.manifest) wanted.merge(paths_in(*survey.manifest));
        for (const auto& release : kernels_with_identity(survey, initramfs, wanted)) {
            if (!contains(packages.removed_kernels, release) && change.initramfs.insert(release).second)
                change.only_to_generalize.insert(release);
        }
    }
    if (!change.initramfs.empty() && !initramfs_builder(image))
        change.initramfs.clear();  // the judge says what is missing

    const auto wanted = wanted_kernel(survey, goal, answers);
    const auto* kernel = wanted ? find_kernel(survey, *wanted) : nullptr;
    const bool moves_default = kernel != nullptr && !kernel->is_default;
    change.menu = (moves_default || packages.changes_kernels()) && boot_style(image) == BootStyle::menu;
    return change;
}

}  // namespace imagebake
