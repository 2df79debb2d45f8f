#pragma once

#include "plan/edit.h"
#include "plan/goal.h"
#include "survey/initramfs.h"
#include "survey/survey.h"

namespace imagebake {

/// What the guest's own programs are to build anew, once each, when the packages are in.
struct BootChange {
    std::set<KernelRelease> initramfs{};
    bool menu = false;
    std::set<KernelRelease> only_to_generalize{};  // those of `initramfs` that wait until the image has been cleaned

    [[nodiscard]] bool empty() const { return initramfs.empty() && !menu; }
};

/// Whether those programs read the file, so that it must be in place when they run.
[[nodiscard]] bool is_boot_setting(const GuestReader& image, const GuestPath& resolved);

[[nodiscard]] BootChange plan_boot_change(const GuestReader& image, const Survey& survey, const Goal& goal,
                                          const std::vector<Edit>& edits, const Answers& answers,
                                          InitramfsReader& initramfs);

}  // namespace imagebake
