#pragma once

#include "core/finding.h"
#include "plan/draft.h"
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
    std::vector<GuestPath> edited{};          // what the plan has written or removed
    bool ran_programs = false;                // those of packages, or hooks
};

/// When an image is judged.
enum class Phase {
    found,    // as it is, without a bake
    planned,  // as a plan would leave it. Its files are not there yet, so no program can be asked about them
    baked,    // as it is read back from the disk
};

/// Under which circumstances an image is judged.
struct View {
    Phase phase;
    InitramfsReader& initramfs;
    Guest* mounted = nullptr;  // in every phase but `planned`
    const LabelPolicy* policy = nullptr;
    const Baseline* baseline = nullptr;  // in every phase but `found`
    Coming coming{};
    bool manifest_is_for_goal = false;  // then the manifest says what the files should be
};

/// Runs the disk's side of every check. One that cannot run is reported as such.
[[nodiscard]] Findings judge(const GuestReader& image, const Survey& survey, const Goal& goal, const Answers& answers,
                             const View& view);

}  // namespace imagebake
