#pragma once

#include "core/finding.h"
#include "plan/wishes.h"
#include "survey/initramfs.h"
#include "survey/labels.h"

namespace imagebake {

/// An image, baked or not, and what it is judged against.
struct Subject {
    Guest& guest;
    const Profile& profile;
    const System& system;
    const State& state;
    InitramfsReader& initramfs;
    KernelScope scope = KernelScope::all;
    const LabelPolicy* policy = nullptr;
    std::map<GuestPath, FileType> touched{};  // paths beyond the manifest's whose labels count
    /// Boot entries that named a device before the bake, and so are not its doing. Nothing if there was no bake.
    std::optional<Strings> old_device_entries{};
    std::map<KernelRelease, Initramfs> old_initramfs{};  // as it was before the bake ran anything
    bool judged_by_manifest = false;
    std::vector<Wish> wishes{};  // files of the profile that the manifest may not cover
};

/// Every named check. One that cannot run is reported as such.
[[nodiscard]] Findings run_checks(const Subject& subject);

}  // namespace imagebake
