#pragma once

#include "plan/boot_change.h"
#include "plan/file_plan.h"
#include "survey/mounted_disk.h"

namespace imagebake {

/// What a plan's programs have yet to do. What comes of that is not known.
struct Coming {
    std::vector<PackageRequest> requests{};
    bool packages = false;
    bool removals = false;
    bool kernels = false;
    bool boot_files = false;  // an initramfs or the boot menu
    bool hooks = false;
};

/// All that can be planned with the answers that are at hand, and what is left to ask for.
struct Draft {
    FilePlan files;
    BootChange boot;
    PackageNeeds needed;
    Coming coming;
    std::vector<Edit> all_edits;  // the cleaning too. Their manifest names the recipe that the image has now
    Survey survey;                // of the image as those leave it
    std::vector<Problem> warnings;
};

/// Plans from where the disk stands now. It only reads. Throws if the goal cannot be met.
[[nodiscard]] Draft make_draft(MountedDisk& disk, const Goal& goal, const Answers& answers);

}  // namespace imagebake
