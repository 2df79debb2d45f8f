#pragma once

#include "checks/judge.h"
#include "host/run.h"
#include "pipeline/result.h"
#include "pipeline/workshop.h"

namespace imagebake {

/// A request's disk, from when it is open.
struct Workpiece {
    BaseImage& base;
    Disk& disk;
    MountedDisk mounted;
    Baseline baseline;

    Workpiece(BaseImage& fetched, Disk& opened, Run& run);
};

/// What carrying out the result's plan takes beside it.
struct Supplies {
    Answers answers;
    std::vector<ContainerImage> imports;  // with their layers, for a bake
};

/// Gives the result its goal, its plan and its lock. A draft is judged before any source is asked, so that a profile
/// which cannot be met costs no download.
[[nodiscard]] Supplies plan_request(const Request& request, Purpose purpose, const Shipped& shipped, Workpiece& piece,
                                    Result& result);

}  // namespace imagebake
