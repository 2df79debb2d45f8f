#include "bake/carry_out.h"

#include "bake/hooks.h"
#include "bake/installer.h"
#include "bake/planning.h"
#include "bake/portable_initramfs.h"
#include "core/layout.h"
#include "plan/conditions.h"
#include "survey/unmounted.h"

namespace imagebake {
namespace {

Strings releases_of(const Survey& survey) {
    return texts(survey.kernels, [](const Kernel& kernel) { return kernel.release.str(); });
}

/// The phases of one bake.
class Baker {
public:
    Baker(Image& image, const Goal& goal, Plan& plan) : image_(image), goal_(goal), plan_(plan) {}

    void install(std::chrono::seconds limit) {
        if (plan_.packages.empty()) return;
        const log::Step step("Install " + count_of(plan_.packages.size(), "package"));
        const auto kernels = releases_of(image_.survey);
        run_programs(BakedChange::By::packages, "", [&] {
            install_packages(image_.guest, package_manager(image_.survey.database.format), plan_.packages, limit);
        });
        if (releases_of(image_.survey) != kernels) {
            throw unmet("the packages changed the image's kernels to " + join(releases_of(image_.survey)),
                        "upgrade the image first, then bake it");
        }
        const auto installed = image_.survey.packages->installed();
        for (const auto& install : plan_.packages) {
            if (!contains(installed, install.package))
                throw unmet(install.package.str() + " is not in the package database after it was installed");
        }
        auto again = draft_plan(image_, goal_, plan_.packages);
        if (!again.needed.empty()) throw unmet(again.needed[0].name + " is still needed: " + again.needed[0].reason);
        plan_.edits = std::move(again.plan.edits);
        plan_.owned = std::move(again.plan.owned);
    }

    void write(const std::vector<Edit>& edits) {
        if (edits.empty()) return;
        const log::Step step("Write " + count_of(edits.size(), "change"));
        auto& touched = image_.baseline.touched;
        std::vector<GuestPath> removals;
        std::vector<Entry> entries;
        for (const auto& edit : edits) {
            changes_.push_back({.change = edit.change(), .by = BakedChange::By::plan, .reason = edit.reason});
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

    /// What programs have left in a /tmp that the node keeps in memory could never be seen, or removed.
    void sweep() {
        if (plan_.packages.empty() && plan_.hooks.empty()) return;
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

    std::vector<BakedChange> take_changes() { return std::move(changes_); }

private:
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

    /// What the guest's own programs do cannot be planned, so it is watched, and the image surveyed anew.
    void run_programs(BakedChange::By by, const std::string& hook, const std::function<void()>& work) {
        image_.remember_initramfs();
        image_.guest.watch();
        const auto settings = make_initramfs_portable(image_.guest, drivers_to_keep());
        work();
        settings.restore();
        for (const auto& change : image_.guest.changes()) {
            changes_.push_back({.change = change, .by = by, .hook = hook});
            image_.initramfs.forget(change.path);
            image_.baseline.touched.erase(change.path);
            if (change.kind != Change::Kind::removed) image_.baseline.touched.emplace(change.path, change.type);
        }
        image_.survey = survey_image(image_.guest, image_.scratch);
    }

    Image& image_;
    const Goal& goal_;
    Plan& plan_;
    std::vector<BakedChange> changes_;
};

}  // namespace

std::vector<BakedChange> carry_out(Image& image, const Goal& goal, Plan& plan, std::chrono::seconds script_limit) {
    Baker baker(image, goal, plan);
    baker.install(script_limit);
    baker.write(plan.edits);
    baker.run_hooks();
    baker.sweep();
    baker.label();
    return baker.take_changes();
}

}  // namespace imagebake
