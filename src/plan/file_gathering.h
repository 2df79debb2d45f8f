#pragma once

#include "host/download_cache.h"
#include "host/scratch.h"
#include "plan/goal.h"

namespace imagebake {

/// Every path that the profile's `files` stand for, with its content from the host, an archive or a download.
[[nodiscard]] std::vector<WantedEntry> gather_files(const std::vector<FileSpec>& files, Arch arch,
                                                    const DownloadRules& downloads, const Scratch& scratch);

/// A hook's inputs, with parents first.
[[nodiscard]] std::vector<Entry> gather_inputs(const HookSpec& hook, Arch arch, const Scratch& scratch);

}  // namespace imagebake
