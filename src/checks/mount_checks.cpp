// What fstab will do to the image's files, and to its boot.
#include <fmt/core.h>

#include "checks/both_sides.h"
#include "checks/case.h"
#include "survey/unmounted.h"

namespace imagebake {
namespace {

/// Each resolved path that the profile, an earlier bake or this one has an opinion on.
std::set<GuestPath> baked_paths(const Case& image) {
    std::set<GuestPath> paths;
    for (const auto& file : image.goal.profile.files) {
        if (!file.if_exists || image.files.stat(*file.if_exists)) paths.insert(image.files.resolve_parent(file.path));
    }
    if (const auto& manifest = image.survey.manifest) {
        for (const auto& file : manifest->files) paths.insert(file.entry.path);
    }
    if (const auto* baseline = image.view.baseline) {
        for (const auto& [path, type] : baseline->touched) paths.insert(path);
    }
    return paths;
}

std::string way_around(const Case& image, const MountEntry& entry) {
    const auto& point = entry.mount_point.str();
    if (entry.is_bind()) return fmt::format("write it under {}, which is bound there", entry.source);
    if (!entry.is_on_device()) return fmt::format("write it elsewhere: {} is not on the disk", point);
    if (!entry.is_mounted_at_boot()) return "write it elsewhere, or take 'noauto' out of that line";
    if (find_volume(image.survey.volumes, entry.source) == nullptr)
        return "write it elsewhere; or, if that volume is on this disk, name it by UUID in fstab";
    return fmt::format("bake the line and the directory {} first, and then the files", point);
}

Faults hidden_paths(const Case& image, const Unmounted& unmounted) {
    if (unmounted.entries().empty()) return {};
    std::map<const MountEntry*, Strings> hidden;
    for (const auto& path : baked_paths(image)) {
        if (const auto* entry = unmounted.hiding(path)) hidden[entry].push_back(path.str());
    }
    Faults faults;
    for (const auto& [entry, paths] : hidden) {
        const auto message = fmt::format("{} would lie hidden once {} is mounted on {}, which a bake does not mount",
                                         join_some(paths), entry->source, entry->mount_point.str());
        faults.push_back({.problem = {.message = message, .hint = way_around(image, *entry), .where = entry->where},
                          .severity = Outcome::fail});
    }
    return faults;
}

Faults absent_volumes(const Case& image) {
    auto entries = read_mounts(image.files);
    const auto root_source = entries.empty() || !entries[0].mount_point.is_root() ? "" : entries[0].source;
    Faults faults;
    for (const auto& entry : entries) {
        const bool is_optional =
            entry.has_option("nofail") || entry.has_option("noauto") || entry.has_option("x-systemd.automount");
        // The root is mounted already, so a name for it that only the node can know does no harm.
        const bool is_nicknamed_root = entry.mount_point.is_root() && entry.source.starts_with("/dev/");
        if (!entry.is_on_device() || is_optional || is_nicknamed_root) continue;
        if (find_volume(image.survey.volumes, entry.source, root_source) != nullptr) continue;
        faults.push_back(
            {.problem = {.message = fmt::format("{} is not on this disk: a node without it ends in emergency mode",
                                                entry.source),
                         .hint = "name it by UUID if it is here. If another disk brings it, add 'nofail' to the line, "
                                 "in a hook or with files: [{path: /etc/fstab, source: fstab}]",
                         .where = entry.where}});
    }
    return faults;
}

}  // namespace

Finding check_mounts(const Case& image) {
    auto faults = hidden_paths(image, Unmounted(image.files, image.survey.filesystems));
    append(faults, absent_volumes(image));
    return judge_mounts(image.scene(), image.goal.profile.hazards, faults);
}

}  // namespace imagebake
