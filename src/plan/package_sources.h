#pragma once

#include "packages/supplier.h"
#include "plan/goal.h"
#include "plan/shipped.h"
#include "survey/mounted_disk.h"

namespace imagebake {

/// What the manifest is to say of the user's sources.
[[nodiscard]] SourceRecord sources_to_record(const PackageOptions& options, const Profile& profile,
                                             bool extends_manifest, const Survey& survey, const Shipped& shipped);

/// What the sources of packages make of a goal.
struct PackageAnswer {
    Transaction transaction;
    std::optional<KernelRelease> latest_kernel;
    Lock pins;  // if they were asked for
};

struct PackageQuestion {
    const PackageOptions& options;
    PackageNeeds needs;
    bool wants_files = false;  // else they are fetched only if the plan itself needs them
    bool wants_pins = false;
};

/// Finds the transaction that meets the needs. `known` is what an earlier bake was told.
[[nodiscard]] PackageAnswer ask_for_packages(const PackageQuestion& question, MountedDisk& disk, const Goal& goal,
                                             const Answers& known, const Shipped& shipped);

}  // namespace imagebake
