#pragma once

#include "host/log.h"
#include "packages/lock.h"
#include "plan/plan.h"
#include "survey/contents.h"
#include "trial/boot_test.h"

namespace imagebake {

/// A path that a bake changed, and what did it.
struct BakedChange {
    enum class By { plan, packages, hook, images, labels };
    Change change;
    By by = By::plan;
    std::string reason{};
    std::string hook{};     // its public name
    bool is_users = false;  // an entry of their own profile asked for it
    bool is_program = false;
};

/// A package that came, went or changed its version, as the image's database has it.
struct BakedPackage {
    PackageChange change;
    std::string hook{};  // the public name of the hook that did it; empty for the transaction
};

struct DiskRecord {
    fs::path path{};
    DiskFormat format = DiskFormat::raw;
    std::uint64_t size = 0;
    std::string sha256{};  // if it was asked for
};

/// What came of a request. A failed one has a result too, which is filled in as far as it got.
struct Result {
    enum class Stage { begun, opened, planned };

    std::unique_ptr<Scratch> scratch{};  // the survey and the plan refer to files in it
    Stage stage = Stage::begun;
    std::optional<Error> failure{};

    Survey survey{};  // after a bake, of the baked image
    Goal goal{};
    Plan plan{};
    Lock lock{};
    std::vector<BakedChange> changes{};
    std::vector<BakedPackage> package_changes{};
    Contents contents{};
    Findings checks{};
    BootModes boot_modes{};
    std::optional<BootResult> boot{};

    DiskRecord input{};
    std::vector<DiskRecord> outputs{};
    fs::path failed_disk{};     // if one was kept
    bool wrote_output = false;  // an image that needs nothing is left in its place
    std::vector<log::Timing> timings{};
};

}  // namespace imagebake
