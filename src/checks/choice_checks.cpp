// What a profile chooses for its kernel: which one, its arguments, and its modules' options and blocks.

#include <fmt/core.h>

#include "checks/both_sides.h"
#include "checks/case.h"
#include "plan/boot_settings.h"
#include "plan/needs.h"
#include "survey/signature.h"

namespace imagebake {
namespace {

Faults option_faults(const Case& image, const Kernel& kernel) {
    Faults faults;
    const auto& index = image.survey.modules_of(kernel);
    for (const auto& option : image.goal.profile.module_options) {
        const auto fault = [&](const std::string& what, const std::string& hint, const Place& where) {
            const auto message = fmt::format("kernel {}: {}", kernel.release.str(), what);
            faults.push_back(
                {.problem = {.message = message, .hint = hint, .where = where}, .severity = Outcome::fail});
        };
        const auto& module = option.module.str();
        const bool is_built_in = index.built_in.contains(option.module);
        const auto winner = winning_option(image.files, kernel, option, is_built_in);
        if (!index.knows(option.module)) {
            const auto known = texts(index.files, [](const auto& entry) { return entry.first.str(); });
            fault("there is no module " + module + " to give options to", suggest(module, known), option.why.where);
        } else if (!winner && is_built_in) {
            fault(module + " is built in, so it takes options only from the command line",
                  fmt::format(R"(kernel: {{arguments: {{add: ["{}={}"]}}}})", option.key(), option.value),
                  option.why.where);
        } else if (!winner) {
            fault(fmt::format("{} is not set to {}: {}", option.key(), option.value, option.why.reason), bake_it, {""});
        } else if (!same_option_value(winner->text, option.value)) {
            fault(
                fmt::format("{} is set to {}, not {}: {}", option.key(), winner->text, option.value, option.why.reason),
                "bake the image; or, if this comes after what a bake writes, remove it", winner->where);
        }
    }
    return faults;
}

Faults block_faults(const Case& image, const Kernel& kernel) {
    Faults faults;
    if (image.goal.profile.block.empty()) return faults;
    const auto policy = read_module_policy(image.files, kernel);
    for (const auto& [module, why] : image.goal.profile.block) {
        const bool is_built_in = image.survey.modules_of(kernel).built_in.contains(module);
        if (!is_built_in && policy.keeps_out(module)) continue;
        const auto* const standing = is_built_in ? "is built in, and cannot be blocked" : "is not blocked";
        faults.push_back({.problem = {.message = fmt::format("kernel {}: {} {}: {}", kernel.release.str(), module.str(),
                                                             standing, why.reason),
                                      .hint = is_built_in ? "take it out of modules.block" : bake_it,
                                      .where = why.where},
                          .severity = Outcome::fail});
    }
    return faults;
}

}  // namespace

Finding check_kernel(const Case& image) {
    const auto* current = default_kernel(image.survey.kernels);
    if (current == nullptr) return {Outcome::not_applicable, "the image has no kernel"};
    Strings faults;
    const auto& release = current->release.str();
    if (const auto wanted = wanted_kernel(image.survey, image.goal, image.answers);
        wanted && wanted != current->release) {
        faults.push_back(fmt::format("the default kernel is {}, not {}", release, wanted->str()));
    } else if (wanted && current->entry.empty() && boot_style(image.files) != BootStyle::other) {
        faults.push_back("no boot entry leads to kernel " + release);
    }
    const auto count = image.survey.kernels.size();
    if (const auto keep = image.goal.profile.kernel.keep.value_or(all_kernels); count > keep)
        faults.push_back(fmt::format("the image has {} kernels, and the profile keeps {}", count, keep));
    if (image.phase != Phase::found && image.view.baseline->kernel_was_signed &&
        !has_signature(image.files, *current)) {
        return {
            .outcome = Outcome::fail,
            .detail = "kernel " + release + " is not signed as the one before it was, so Secure Boot would refuse it",
            .remedy = "choose one of the vendor's signed kernels"};
    }
    return finding_of(
        faults, fmt::format("{} is the default, of {}", release, count_of(count, "kernel")),
        image.phase == Phase::found ? bake_it : "see what grub.cfg takes as its default, and what else sets that");
}

Finding check_kernel_arguments(const Case& image) {
    const auto& rules = image.goal.profile.kernel.arguments;
    auto kernels = image.survey.kernels;
    const GuestPath next(next_arguments_file);
    if (!rules.empty() && boot_style(image.files) == BootStyle::entries) {
        kernels.push_back({.release = KernelRelease("of the next update"),
                           .command_line = config_text(image.files, next),
                           .entry = {next.str()}});
    }
    const auto* const remedy =
        image.phase == Phase::found
            ? bake_it
            : "a bake edits GRUB's entries, but no variable in them and no entry that the profile "
              "writes itself; change it where it comes from";
    Faults faults;
    for (const auto& kernel : kernels) append(faults, rules.judge(kernel, remedy, Outcome::fail));
    return judge_kernel_arguments(image.scene(), image.goal.profile.hazards, rules, faults);
}

Finding check_module_settings(const Case& image) {
    const auto& profile = image.goal.profile;
    Faults faults;
    for (const auto& kernel : image.survey.kernels) {
        if (!kernel.is_in(image.goal.kernels)) continue;
        append(faults, option_faults(image, kernel));
        append(faults, block_faults(image, kernel));
    }
    return weigh(faults, fmt::format("{} set, {} blocked", count_of(profile.module_options.size(), "option"),
                                     count_of(profile.block.size(), "module")));
}

}  // namespace imagebake
