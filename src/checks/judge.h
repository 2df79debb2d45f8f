#pragma once

#include "core/finding.h"
#include "plan/goal.h"
#include "survey/initramfs.h"
#include "survey/labels.h"
#include "survey/survey.h"

namespace imagebake {

/// How an image was before a bake, so that the bake answers for what it changed and for nothing else.
struct Baseline {
    Strings device_entries{};  // boot entries that named a device
    std::map<KernelRelease, Initramfs> initramfs{};
    bool kernel_was_signed = false;
    std::map<GuestPath, FileType> touched{};  // what the bake has written since
    std::set<GuestPath> by_hooks{};           // those of them that a hook has
};

/// What a plan's programs have yet to do. What comes of that is not known.
struct Coming {
    std::vector<PackageRequest> requests{};
    bool packages = false;
    bool removals = false;
    bool kernels = false;
    bool boot_files = false;  // an initramfs or the boot menu
    bool hooks = false;
};

/// Under which circumstances an image is judged: as it is, as a plan would leave it, or as it was baked.
struct View {
    InitramfsReader& initramfs;
    Guest* mounted = nullptr;  // none for a plan: labels and nft can be asked only about files that are there
    const LabelPolicy* policy = nullptr;
    const Baseline* baseline = nullptr;  // none unless there is a bake
    Coming coming{};
    bool manifest_is_for_goal = false;  // then the manifest says what the files should be
};

/// Runs every named check. One that cannot run is reported as such.
[[nodiscard]] Findings judge(const GuestReader& image, const Survey& survey, const Goal& goal, const View& view);

}  // namespace imagebake
