#pragma once

#include "disk/staged_file.h"
#include "host/run.h"
#include "pipeline/disk.h"

namespace imagebake {

/// Publishes the disk as it is now, as a qcow2 that has lost its manifest and is marked as failed. Returns false, with
/// a warning, if that cannot be done: a disk without the mark is never kept.
bool keep_failed_disk(Disk& disk, const Error& failure, StagedFile& file, Accelerator accelerator, Run& run);

/// Throws if the image is such a disk.
void refuse_failed_disk(const Survey& survey);
/// The same, as a check.
[[nodiscard]] Findings failed_disk_findings(const Survey& survey);

}  // namespace imagebake
