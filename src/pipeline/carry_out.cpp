#include "pipeline/carry_out.h"

#include <fmt/core.h>

#include "core/layout.h"
#include "guest/posing.h"
#include "pipeline/boot_files.h"
#include "pipeline/hooks.h"
#include "pipeline/installer.h"
#include "pipeline/lost_modules.h"
#include "pipeline/planning.h"
#include "pipeline/portable_initramfs.h"
#include "plan/conditions.h"
#include "plan/generalize.h"
#include "plan/needs.h"
#include "survey/unmounted.h"

namespace imagebake {
namespace {

std::string title_of(const Transaction& transaction) {
    Strings parts;
    if (!transaction.installs.empty()) parts.push_back("install " + count_of(transaction.installs.size(), "package"));
    if (!transaction.removals.empty()) parts.push_back("remove " + count_of(transaction.removals.size(), "package"));
    auto title = parts.empty() ? "change the holds" : join(parts);
    title[0] = static_cast<char>(std::toupper(title[0]));
    return title;
}

/// Throws unless the database and the kernels are as the transaction was to leave them.
void require_done(const Transaction& transaction, const Survey& before, const Survey& after) {
    const auto installed = after.packages->installed();
    for (const auto& install : transaction.installs) {
        if (!contains(installed, install.package))
            throw unmet(install.package.str() + " is not in the package database after it was installed");
    }
    auto expected = before.packages->installed();
    for (const auto& removal : transaction.removals) {
        std::erase(expected, removal.package);
        if (contains(installed, removal.package))
            throw unmet(removal.package.str() + " is still in the package database after it was removed");
    }
    for (const auto& install : transaction.installs) std::erase(expected, install.replaces);
    for (const auto& package : expected) {
        if (!contains(installed, package)) throw unmet(package.str() + " has gone, though the plan did not say so");
    }

    const auto releases_of = [](const Survey& survey) {
        const auto all = texts(survey.kernels, [](const Kernel& kernel) { return kernel.release.str(); });
        return std::set(all.begin(), all.end());
    };
    auto kernels = releases_of(before);
    if (transaction.new_kernel) kernels.insert(transaction.new_kernel->str());
    for (const auto& release : transaction.removed_kernels) kernels.erase(release.str());
    if (const auto found = releases_of(after); found != kernels) {
        throw unmet(fmt::format("the packages left the image with the kernels {}, not {}",
                                join({found.begin(), found.end()}), join({kernels.begin(), kernels.end()})),
                    "-v shows what their scripts said");
    }
}

/// update-grub knows only of the arguments in its own settings.
std::vector<Problem> lost_argument_warnings(const Survey& before, const Survey& after, const Goal& goal) {
    const auto* kernel = default_kernel(after.kernels);
    if (kernel == nullptr) return {};
    auto known = split_arguments(kernel->command_line);
    if (before.manifest) append(known, before.manifest->arguments.added);
    auto lost = goal.first_arguments;
    std::erase_if(lost, [&](const std::string& word) {
        return contains(known, word) || word.starts_with("root=") || goal.profile.kernel.arguments.removes(word) ||
               goal.profile.kernel.arguments.adds(word);
    });
    if (lost.empty()) return {};
    return {{.message = "the default entry was written anew, and has lost the arguments " + join(lost, " "),
             .hint = "to keep them, list them under kernel: {arguments: {add: ...}}",
             .where = kernel->entry}};
}

/// The phases of one bake.
class Baker {
public:
    Baker(Image& image, const Goal& goal, Plan& plan)
        : image_(image), goal_(goal), plan_(plan), store_change_(plan.images) {}

    /// The packages, and the files in /boot that they or the profile make outdated.
    void install(std::chrono::seconds limit) {
        auto boot = plan_.boot;
        for (const auto& release : boot.only_to_generalize) boot.initramfs.erase(release);
        if (plan_.packages.empty() && boot.empty()) return;
        const auto before = image_.survey;
        run_programs(BakedChange::By::packages, "", [&] {
            const auto settings = lend_boot_settings();
            if (!plan_.packages.empty()) {
                const log::Step step(title_of(plan_.packages));
                run_transaction(image_.guest, before, plan_.packages, boot, limit);
            }
            rebuild_boot_files(image_.guest, boot, limit);
            settings.restore();
        });
        plan_.boot = boot;
        require_done(plan_.packages, before, image_.survey);
        append(plan_.warnings, lost_argument_warnings(before, image_.survey, goal_));
        // A new kernel must reach every disk that the old one did.
        const auto* old = default_kernel(before.kernels);
        if (const auto* added =
                plan_.packages.new_kernel ? find_kernel(image_.survey, *plan_.packages.new_kernel) : nullptr;
            added != nullptr && old != nullptr) {
            auto inherited = image_.baseline.initramfs.at(old->release);
            const auto& index = image_.survey.modules_of(*added);
            std::erase_if(inherited.disk_drivers,
                          [&](const ModuleName& driver) { return !index.files.contains(driver); });
            image_.baseline.initramfs[added->release] = inherited;
        }

        auto again = draft_plan(image_, goal_, plan_.packages);
        if (!again.needed.install.empty()) {
            const auto& request = again.needed.install[0];
            throw unmet(request.str() + " is still needed: " + request.reason,
                        request.is_for_kernel ? "name that package, without its version, under 'packages:'" : "");
        }
        plan_.edits = std::move(again.plan.edits);
        plan_.owned = std::move(again.plan.owned);
        plan_.wanted = std::move(again.plan.wanted);
    }

    void write(const std::vector<Edit>& edits) {
        if (edits.empty()) return;
        const log::Step step("Write " + count_of(edits.size(), "change"));
        auto& touched = image_.baseline.touched;
        std::vector<GuestPath> removals;
        std::vector<Entry> entries;
        for (const auto& edit : edits) {
            changes_.push_back({.change = edit.change(),
                                .by = BakedChange::By::plan,
                                .reason = edit.reason,
                                .is_users = edit.is_users,
                                .is_program = edit.subject().is_program()});
            const auto& path = edit.subject().path;
            image_.initramfs.forget(path);
            if (edit.after) {
                entries.push_back(*edit.after);
                touched[path] = edit.after->type;
                continue;
            }
            removals.push_back(path);
            touched.erase(path);
            if (edit.subject().type == FileType::directory)
                std::erase_if(touched, [&](const auto& other) { return other.first.is_within(path); });
        }
        image_.guest.remove(removals);
        image_.guest.put(entries);
    }

    void run_hooks() {
        if (plan_.hooks.empty()) return;
        const auto existing = [&] { return read_conditions(image_.guest, image_.guest, goal_.profile).existing; };
        const auto before = existing();
        for (const auto& hook : plan_.hooks) {
            const log::Step step("Run hook " + hook.public_name);
            run_programs(BakedChange::By::hook, hook.public_name,
                         [&] { run_hook(image_.guest, hook, image_.survey, goal_.profile.name); });
        }
        if (existing() != before) write_conditional_files();
    }

    /// Old images go first where containerd itself may be among the packages that go.
    void clear_store(std::chrono::seconds limit) {
        if (plan_.packages.removals.empty()) return;
        const StoreChange removal{.removals = store_change_.removals,
                                  .removed_names = std::exchange(store_change_.removed_names, {})};
        run_containerd(removal, limit);
    }

    void fill_store(std::chrono::seconds limit) { run_containerd(store_change_, limit); }

    void generalize(std::chrono::seconds limit) {
        if (!goal_.profile.generalize.value_or(false)) return;
        plan_.cleaning.clear();
        clean();
        const BootChange change{.initramfs = kernels_with_identity(image_.survey, image_.initramfs, plan_.wanted)};
        if (change.empty() || !initramfs_builder(image_.guest)) return;
        plan_.boot.initramfs.insert(change.initramfs.begin(), change.initramfs.end());
        run_programs(BakedChange::By::packages, "", [&] { rebuild_boot_files(image_.guest, change, limit); });
        clean();
    }

    /// Last, when nothing more is deleted.
    void erase() {
        if (!goal_.profile.generalize.value_or(false)) return;
        const log::Step step("Erase what was deleted");
        image_.guest.erase_deleted_data();
    }

    /// What programs have left in a /tmp that the node keeps in memory could never be seen, or removed.
    void sweep() {
        if (!plan_.runs_programs()) return;
        const Unmounted unmounted(image_.guest, image_.survey.filesystems);
        std::vector<Edit> removals;
        for (const auto& [path, type] : image_.baseline.touched) {
            const auto* entry = unmounted.hiding(path);
            if (entry == nullptr || !contains(Strings{"/tmp", "/var/tmp"}, entry->mount_point.str())) continue;
            removals.push_back({.before = Entry{.path = path, .type = type},
                                .after = std::nullopt,
                                .reason = "would lie hidden beneath " + entry->mount_point.str()});
        }
        write(removals);
    }

    void label() {
        const auto earlier = std::exchange(image_.policy, LabelPolicy::read(image_.guest, image_.scratch));
        if (!image_.policy) return;
        const log::Step step("Label for SELinux");
        const auto& policy = *image_.policy;
        auto paths = image_.baseline.touched;
        for (const auto& path : plan_.owned) {
            if (paths.contains(path)) continue;
            if (const auto info = image_.guest.lstat(path)) paths.emplace(path, info->type);
        }
        // A package such as container-selinux brings rules for files that were there before it.
        if (!earlier || !earlier->same_rules_as(policy)) {
            for (const auto& [path, type] : image_.guest.inventory()) {
                if (!earlier || earlier->label_for(path, type) != policy.label_for(path, type))
                    paths.emplace(path, type);
            }
        }
        const auto labels = wrong_labels(image_.guest, policy, paths);
        image_.guest.set_labels(labels);
        for (const auto& [path, label] : labels) {
            if (!image_.baseline.touched.emplace(path, paths.at(path)).second) continue;
            changes_.push_back({.change = {.kind = Change::Kind::changed, .path = path, .type = paths.at(path)},
                                .by = BakedChange::By::labels,
                                .reason = "gets the label " + label});
        }
    }

    Work take_work() { return {.paths = std::move(changes_), .packages = std::move(packages_)}; }

private:
    void clean() {
        const auto edits = plan_generalizing(image_.guest, plan_.wanted);
        write(edits);
        append(plan_.cleaning, edits);
    }

    /// What goes into an initramfs or the boot menu must be there when they are built. It is written for good later.
    Preserved lend_boot_settings() {
        std::vector<GuestPath> files;
        std::vector<Entry> entries;
        for (const auto& edit : plan_.edits) {
            const auto& subject = edit.subject();
            if (!is_boot_setting(image_.guest, subject.path)) continue;
            if (edit.after) entries.push_back(*edit.after);
            if (subject.type != FileType::directory) files.push_back(subject.path);
        }
        Preserved before(image_.guest, files);
        image_.guest.remove(files);
        image_.guest.put(entries);
        return before;
    }

    /// A hook has made or removed a path that an `if_exists` asks about. Files of ours that the hook changed are left
    /// as they are, for the judge to find.
    void write_conditional_files() {
        auto again = make_plan(image_.guest, image_.survey, goal_, std::nullopt);
        const std::set<GuestPath> written(plan_.owned.begin(), plan_.owned.end());
        std::erase_if(again.edits, [&](const Edit& edit) {
            const auto& path = edit.subject().path;
            return edit.after && written.contains(path) &&
                   path != image_.guest.resolve_parent(GuestPath(layout::manifest));
        });
        write(again.edits);
        append(plan_.edits, again.edits);
        plan_.owned = std::move(again.owned);
        plan_.wanted = std::move(again.wanted);
    }

    [[nodiscard]] std::set<ModuleName> drivers_to_keep() const {
        std::set<ModuleName> drivers;
        for (const auto& [release, initramfs] : image_.baseline.initramfs)
            drivers.insert(initramfs.disk_drivers.begin(), initramfs.disk_drivers.end());
        for (const auto& wanted : goal_.profile.initramfs) drivers.insert(wanted.what);
        // dracut takes a name that a kernel does not know for an error.
        for (const auto& kernel : image_.survey.kernels)
            std::erase_if(drivers,
                          [&](const ModuleName& driver) { return !image_.survey.modules_of(kernel).knows(driver); });
        return drivers;
    }

    void run_containerd(const StoreChange& change, std::chrono::seconds limit) {
        if (change.empty()) return;
        const log::Step step(change.imports.empty() ? "Remove " + count_of(change.removals.size(), "container image")
                                                    : "Import " + count_of(change.imports.size(), "container image"));
        image_.guest.watch();
        change_store(image_.guest, image_.survey.arch, change, image_.scratch, limit);
        note_changes(BakedChange::By::images, "");
    }

    void note_changes(BakedChange::By by, const std::string& hook) {
        for (const auto& change : image_.guest.changes()) {
            changes_.push_back({.change = change, .by = by, .hook = hook});
            image_.initramfs.forget(change.path);
            image_.baseline.touched.erase(change.path);
            if (change.kind != Change::Kind::removed) image_.baseline.touched.emplace(change.path, change.type);
        }
    }

    /// What the guest's own programs do cannot be planned, so it is watched, and the image surveyed anew.
    void run_programs(BakedChange::By by, const std::string& hook, const std::function<void()>& work) {
        image_.remember_initramfs();
        image_.guest.watch();
        const auto settings = make_initramfs_portable(image_.guest, drivers_to_keep());
        const auto pose = spread_pose(image_.guest);
        work();
        pose.restore();
        settings.restore();
        note_changes(by, hook);
        const auto before = std::exchange(image_.survey, survey_image(image_.guest, image_.scratch));
        for (const auto& change : compare_packages(before.packages->installed(), image_.survey.packages->installed()))
            packages_.push_back({.change = change, .hook = hook});
    }

    Image& image_;
    const Goal& goal_;
    Plan& plan_;
    StoreChange store_change_;  // what is left of it
    std::vector<BakedChange> changes_;
    std::vector<BakedPackage> packages_;
};

}  // namespace

Work carry_out(Image& image, const Goal& goal, Plan& plan, std::chrono::seconds script_limit) {
    const auto as_it_came = image.survey;
    Baker baker(image, goal, plan);
    baker.clear_store(script_limit);
    baker.install(script_limit);
    baker.write(plan.edits);
    baker.run_hooks();
    require_modules_kept(image.guest, as_it_came, image.survey);
    baker.fill_store(script_limit);  // after the hooks, which may install containerd or move its store
    baker.generalize(script_limit);
    baker.sweep();
    baker.label();
    baker.erase();
    return baker.take_work();
}

}  // namespace imagebake
