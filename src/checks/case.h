#pragma once

#include "checks/disk_checks.h"
#include "checks/judge.h"
#include "kubernetes/disk_runtime.h"
#include "system/scene.h"

namespace imagebake {

/// The arguments of `judge`, as each check of a disk gets them.
struct Case {
    const GuestReader& files;
    const Survey& survey;
    const Goal& goal;
    const Answers& answers;
    const View& view;
    Phase phase = view.phase;
    mutable std::optional<Scene> known_scene{};
    mutable std::optional<DiskRuntime> known_runtime{};

    /// The mounted image, whose programs can be asked. A plan has none.
    [[nodiscard]] Guest& guest() const;
    // These are made by the first check that needs them.
    [[nodiscard]] const Scene& scene() const;
    [[nodiscard]] DiskRuntime& runtime() const;
};

inline constexpr const char* bake_it = "run 'imagebake apply'";

}  // namespace imagebake
