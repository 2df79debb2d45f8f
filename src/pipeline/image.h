#pragma once

#include "checks/judge.h"
#include "survey/signature.h"

namespace imagebake {

/// A mounted image that is being planned for or baked, with all that is known of it so far.
struct Image {
    Image(Guest& mounted, const Scratch& directory, Survey first_survey)
        : guest(mounted),
          scratch(directory),
          survey(std::move(first_survey)),
          policy(LabelPolicy::read(guest, scratch)),
          initramfs(guest, scratch),
          baseline{.device_entries = entries_naming_devices(guest)} {}

    /// To be called before anything that may change a kernel or an initramfs. They are too large to read without cause.
    void remember_initramfs() {
        const auto* first = baseline.initramfs.empty() ? default_kernel(survey.kernels) : nullptr;
        if (first != nullptr) baseline.kernel_was_signed = has_signature(guest, *first);
        for (const auto& kernel : survey.kernels) {
            if (!baseline.initramfs.contains(kernel.release))
                baseline.initramfs[kernel.release] = initramfs.read(kernel);
        }
    }

    Guest& guest;
    const Scratch& scratch;
    Survey survey;
    std::optional<LabelPolicy> policy;
    InitramfsReader initramfs;
    Baseline baseline;
};

}  // namespace imagebake
