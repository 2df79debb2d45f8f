#pragma once

#include "plan/edit.h"
#include "plan/goal.h"
#include "survey/survey.h"

namespace imagebake {

// The one model of boot configuration. An image has boot entries, and settings from which the next kernel's entry will
// be made. The entries stay the image's own: a bake amends them, and the node may rewrite them.

enum class BootStyle {
    entries,  // a file for each kernel in /boot/loader/entries, made from /etc/kernel/cmdline
    menu,     // grub.cfg, which update-grub makes from /etc/default/grub and grub.d
    other,
};
[[nodiscard]] BootStyle boot_style(const GuestReader& image);

inline constexpr std::string_view next_arguments_file = "/etc/kernel/cmdline";

/// The arguments in a kernel's own entry file, with GRUB's variables left out.
[[nodiscard]] Strings entry_arguments(const GuestReader& image, const Kernel& kernel);
/// The file in /boot/loader/entries that boots the kernel, if there is one.
[[nodiscard]] std::optional<GuestPath> entry_file(const Kernel& kernel);

/// The shell text by which update-grub meets the profile; empty if that asks nothing of it.
[[nodiscard]] std::string grub_settings_text(const KernelSpec& kernel);

/// What the manifest must hold for a later bake to take the profile's arguments back.
[[nodiscard]] Manifest::Arguments record_arguments(const Survey& survey, const Goal& goal);

/// The amendments that give every entry its arguments, and make the wanted kernel the default.
[[nodiscard]] std::vector<Edit> plan_boot_edits(const GuestReader& image, const Survey& survey, const Goal& goal,
                                                const Answers& answers);

}  // namespace imagebake
