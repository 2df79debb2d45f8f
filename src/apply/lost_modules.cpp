#include "apply/lost_modules.h"

#include <fmt/core.h>

#include "core/error.h"
#include "system/arguments.h"

namespace imagebake {
namespace {

/// Where DKMS and EL's kmod packages put theirs.
bool is_built_apart(const std::string& file) {
    return contains(Strings{"updates", "extra", "weak-updates"}, split(file, '/').front());
}

bool answers_to(const ModuleIndex& index, const ModuleName& name) {
    const auto fits = [&](const ModuleAlias& alias) { return glob_matches(alias.pattern, name.str()); };
    return index.knows(name) || std::any_of(index.aliases.begin(), index.aliases.end(), fits);
}

/// Each module that the image relies on, and how that shows.
std::map<ModuleName, std::string> modules_relied_on(const GuestReader& image, const Kernel& kernel,
                                                    const ModuleIndex& old_index) {
    std::map<ModuleName, std::string> modules;
    for (const auto& name : modules_loaded_at_boot(image)) modules.emplace(name, "modules-load.d names it");
    for (const auto& word : split_arguments(kernel.command_line)) {
        const auto argument = cut(word, '=');
        if (!argument || !contains(Strings{"modules_load", "modules-load"}, argument->key)) continue;
        for (const auto& name : words(argument->value, ",")) modules.emplace(name, "the kernel's arguments name it");
    }
    for (const auto& [name, files] : old_index.files) {
        if (is_built_apart(files.at(0))) modules.emplace(name, "it was added as " + files[0]);
    }
    return modules;
}

}  // namespace

void require_modules_kept(const GuestReader& image, const Survey& before, const Survey& now) {
    const auto kernels = find_kernels(image);
    const auto* old = default_kernel(before.kernels);
    const auto* kernel = default_kernel(kernels);
    if (old == nullptr || kernel == nullptr || old->release == kernel->release) return;
    if (!now.module_indexes.contains(kernel->release)) return;  // the profile's own files brought it

    const auto& old_index = before.modules_of(*old);
    const auto policy = read_module_policy(image, *kernel);
    std::vector<Problem> problems;
    for (const auto& [name, evidence] : modules_relied_on(image, *kernel, old_index)) {
        if (answers_to(now.modules_of(*kernel), name) || !answers_to(old_index, name) || policy.keeps_out(name))
            continue;
        problems.push_back(
            {.message = fmt::format("kernel {} lacks the module {}, which {} had: {}", kernel->release.str(),
                                    name.str(), old->release.str(), evidence),
             .hint = fmt::format("list the package that has it for the new kernel under 'packages:'. For DKMS, that is "
                                 "linux-headers-{0} or kernel-devel-{0}, and a hook can run 'dkms autoinstall'. If no "
                                 "node needs the module, say so with modules: {{block: [{1}]}}",
                                 kernel->release.str(), as_argument(name.str(), "NAME"))});
    }
    if (!problems.empty()) throw Error(ExitStatus::unmet, problems);
}

}  // namespace imagebake
