#pragma once

#include "host/run.h"
#include "survey/initramfs.h"
#include "survey/labels.h"
#include "survey/survey.h"

namespace imagebake {

/// A disk that is being planned for, baked or checked, with all that is known of it as it is now.
struct MountedDisk {
    MountedDisk(Guest& mounted, Run& its_run, Survey first_survey)
        : guest(mounted),
          run(its_run),
          survey(std::move(first_survey)),
          policy(LabelPolicy::read(guest, run.scratch())),
          initramfs(guest, run.scratch()) {}

    Guest& guest;
    Run& run;
    Survey survey;
    std::optional<LabelPolicy> policy;
    InitramfsReader initramfs;
};

}  // namespace imagebake
