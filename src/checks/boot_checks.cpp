// What it takes for a kernel to reach its root.
#include "checks/case.h"

namespace imagebake {
namespace {

/// Null unless the bake may have changed it.
const Initramfs* old_initramfs(const Case& image, const Kernel& kernel) {
    const auto* baseline = image.view.baseline;
    return baseline != nullptr && baseline->initramfs.contains(kernel.release) ? &baseline->initramfs.at(kernel.release)
                                                                               : nullptr;
}

/// Each driver that a kernel needs to reach its root, and why.
std::map<ModuleName, std::string> early_drivers(const Case& image) {
    std::map<ModuleName, std::string> drivers;
    for (const auto& [name, why] : image.goal.profile.initramfs) drivers.emplace(name, why.reason);
    const auto root = filesystem_of(image.survey.filesystems, GuestPath()).type;
    drivers.emplace(ModuleName(root.starts_with("ext") ? "ext4" : root), "the root is " + root);
    return drivers;
}

Strings initramfs_faults(const Case& image, const Kernel& kernel) {
    const auto fault = [&](const std::string& text) { return "kernel " + kernel.release.str() + ": " + text; };
    for (const auto& file : kernel.initramfs) {
        if (!image.files.is(FileType::file, file)) return {fault(file.str() + " is missing")};
    }
    Strings faults;
    const auto& index = image.survey.modules_of(kernel);
    for (const auto& [driver, reason] : early_drivers(image)) {
        if (!has_early_driver(kernel, index, image.view.initramfs, driver))
            faults.push_back(fault(driver.str() + " is neither built in nor in the initramfs: " + reason));
    }
    if (const auto* old = old_initramfs(image, kernel)) {
        const auto now = image.view.initramfs.read(kernel);
        auto lost = old->disk_drivers;
        std::erase_if(lost, [&](const ModuleName& driver) { return now.modules.contains(driver); });
        if (!lost.empty())
            faults.push_back(
                fault("the initramfs has lost " + join_some(texts(lost, std::mem_fn(&ModuleName::str)), 10)));
    }
    return faults;
}

}  // namespace

Finding check_boot_entries(const Case& image) {
    const auto is_on_disk = [&](const auto& source) { return find_volume(image.survey.volumes, source) != nullptr; };
    auto faults = entries_without_kernel(image.files);
    append(faults, entries_without_root(image.survey.kernels, is_on_disk));
    const auto* baseline = image.view.baseline;
    for (const auto& entry : entries_naming_devices(image.files)) {
        const bool is_fresh = baseline != nullptr && !contains(baseline->device_entries, entry);
        faults.push_back(
            {.problem = {entry + " holds only in the appliance, or on some machines", "name the root by UUID or LABEL"},
             .severity = is_fresh ? Outcome::fail : Outcome::warn});
    }
    return weigh(faults, "each has its kernel and its root, and none names a device");
}

Finding check_initramfs(const Case& image) {
    Strings faults;
    Strings doubts;
    std::size_t count = 0;
    for (const auto& kernel : image.survey.kernels) {
        // Without a boot entry it is not known what a kernel boots with.
        if (kernel.entry.empty() || !kernel.is_in(image.goal.kernels)) continue;
        ++count;
        const auto found = initramfs_faults(image, kernel);
        const auto trouble = found.empty() ? "" : image.view.initramfs.read(kernel).trouble;
        // A kernel may unpack what we cannot, so that counts against a bake only if it could be read before.
        const auto* old = old_initramfs(image, kernel);
        const bool was_readable = old != nullptr && old->trouble.empty();
        if (trouble.empty()) append(faults, found);
        if (!trouble.empty()) (was_readable ? faults : doubts).push_back(trouble);
    }
    if (count == 0) return {Outcome::not_applicable, "no boot entry says what a kernel boots with"};
    if (faults.empty()) {
        return finding_of(doubts, "the disk and root filesystem drivers are there for " + count_of(count, "kernel"),
                          "run 'imagebake boot-test' to see whether it boots", Outcome::warn);
    }
    return finding_of(faults, "",
                      "a bake adds the drivers under modules.initramfs, and a hook any other, with 'dracut --force "
                      "--regenerate-all' or 'update-initramfs -u -k all'; or, if "
                      "your machines need no such driver, name it under drop: {modules: {initramfs: [...]}}");
}

}  // namespace imagebake
