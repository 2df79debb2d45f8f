// What in an image may stop a runtime, kubelet or a CNI.
#include <fmt/core.h>

#include "checks/both_sides.h"
#include "checks/case.h"
#include "plan/generalize.h"
#include "system/iptables.h"
#include "system/units.h"

namespace imagebake {
namespace {

MountTable swaps_at_boot(const Case& image) {
    if (is_masked(image.files, "swap.target")) return {};
    auto swaps = read_swaps(image.files);
    // Where fstab names no swap, systemd looks for it in the partition table.
    for (const auto& volume : swaps.empty() ? image.survey.volumes : std::vector<Volume>()) {
        const bool is_in_gpt = volume.partition_uuid.size() == 36;
        if (volume.type != "swap" || !is_in_gpt) continue;
        swaps.push_back({.source = "PARTUUID=" + volume.partition_uuid,
                         .mount_point = GuestPath(),
                         .type = volume.type,
                         .options = {},
                         .where = {"the partition table"}});
    }
    std::erase_if(swaps, std::not_fn(std::mem_fn(&MountEntry::is_mounted_at_boot)));
    return swaps;
}

Scene scene_of(const Case& image) {
    auto kernels = image.survey.kernels;
    std::erase_if(kernels, [&](const Kernel& kernel) { return !kernel.is_in(image.goal.kernels); });
    auto mounts = read_mounts(image.files);
    std::erase_if(mounts, std::not_fn(std::mem_fn(&MountEntry::is_mounted_at_boot)));

    auto sysctls = read_sysctls(image.files);
    for (const auto& kernel : kernels) {
        const auto arguments = command_line_sysctls(kernel);
        sysctls.at_boot.insert(sysctls.at_boot.begin(), arguments.begin(), arguments.end());
    }
    const auto sysctl = [sysctls](const SysctlKey& key) {
        const auto* line = sysctls.last_word(key);
        return line == nullptr ? std::nullopt : std::optional(*line);
    };
    return {.files = image.files,
            .kernels = kernels,
            .mounts = mounts,
            .swaps = swaps_at_boot(image),
            .sysctl = sysctl,
            .came_with_image = [](const GuestPath&) { return true; }};
}

/// An upgrade that was cut short leaves both versions in rpm's database.
Faults doubled_packages(const Survey& survey) {
    Faults faults;
    std::map<std::string, Package> seen;
    for (const auto& package : survey.packages->installed()) {
        const auto& name = package.name;
        if (name.starts_with("kernel") || name.starts_with("kmod-") || name == "gpg-pubkey") continue;
        const auto [other, is_first] = seen.emplace(name + "." + package.arch, package);
        if (is_first) continue;
        faults.push_back({.problem = {.message = fmt::format("{} and {} are both installed: an upgrade was cut short, "
                                                             "and dnf may refuse the next one",
                                                             other->second.str(), package.str()),
                                      .hint = R"(remove the older one: hooks: [{run: "rpm --erase NAME-VERSION"}])",
                                      .where = {"the rpm database"}}});
    }
    return faults;
}

/// What generalize cannot mend, it refuses, unless the profile itself has put it there.
Faults ties_to_one_machine(const Case& image, const std::set<GuestPath>& wanted) {
    auto scene = scene_of(image);
    for (auto& kernel : scene.kernels) {
        auto arguments = split_arguments(kernel.command_line);
        std::erase_if(arguments, [&](const auto& word) { return image.goal.profile.kernel.arguments.adds(word); });
        kernel.command_line = join(arguments, " ");
    }
    auto faults = find_hazards(scene, image.goal.profile.hazards, check_name::identity);
    for (auto& fault : faults) {
        const GuestPath file(fault.problem.where.name);
        if (!wanted.contains(image.files.resolve_parent(file))) fault.severity = Outcome::fail;
    }
    return faults;
}

}  // namespace

const Scene& Case::scene() const { return known_scene ? *known_scene : known_scene.emplace(scene_of(*this)); }

Finding check_hazards_of(const Case& image, std::string_view check) {
    return judge_hazards(image.scene(), image.goal.profile.hazards, check);
}

Finding check_package_database(const Case& image) {
    auto faults = find_hazards(image.scene(), image.goal.profile.hazards, check_name::package_database);
    append(faults, doubled_packages(image.survey));
    return weigh(faults, "no transaction was left unfinished");
}

Finding check_identity(const Case& image) {
    if (!image.goal.profile.generalize.value_or(false)) return check_hazards_of(image, check_name::identity);
    const auto wanted = image.survey.manifest ? paths_in(*image.survey.manifest) : std::set<GuestPath>();
    auto faults = ties_to_one_machine(image, wanted);
    const auto& coming = image.view.coming;
    if (!coming.boot_files && !coming.packages) {
        for (const auto& release : kernels_with_identity(image.survey, image.view.initramfs, wanted)) {
            faults.push_back({.problem = {"the initramfs of " + release.str() + " has one machine's ID or storage name",
                                          "a bake builds it anew, where the image has dracut or initramfs-tools"},
                              .severity = Outcome::fail});
        }
    }
    const auto describe = [](const Edit& edit) { return edit.subject().path.str() + " is left: " + edit.reason; };
    if (const auto left = texts(plan_generalizing(image.files, wanted), describe); !left.empty())
        faults.push_back({.problem = {join_some(left, 10, "\n"), bake_it}, .severity = Outcome::fail});
    return weigh(faults, "nothing of one machine is left");
}

Finding check_iptables_rules(const Case& image) {
    return weigh(judge_saved_iptables(image.files), "no saved rules would refuse the cluster's traffic");
}

}  // namespace imagebake
