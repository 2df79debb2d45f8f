#pragma once

#include "survey/initramfs.h"
#include "survey/labels.h"
#include "survey/survey.h"

namespace imagebake {

/// A disk that is being planned for, baked or checked, with all that is known of it as it is now.
struct MountedDisk {
    MountedDisk(Guest& mounted, const Scratch& directory, Survey first_survey)
        : guest(mounted),
          scratch(directory),
          survey(std::move(first_survey)),
          policy(LabelPolicy::read(guest, scratch)),
          initramfs(guest, scratch) {}

    Guest& guest;
    const Scratch& scratch;
    Survey survey;
    std::optional<LabelPolicy> policy;
    InitramfsReader initramfs;
};

}  // namespace imagebake
