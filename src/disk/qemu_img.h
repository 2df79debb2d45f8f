#pragma once

#include "core/error.h"
#include "core/json.h"
#include "core/process.h"
#include "disk/format.h"
#include "host/run.h"

// What is asked of qemu-img in more than one place.
namespace imagebake {

enum class DiskAccess { read, write };
/// What qemu-img's words mean.
[[nodiscard]] Error qemu_img_failure(const std::string& said, DiskAccess access);

/// A qcow2 in the scratch directory that takes every write. `size` may differ from the disk's.
[[nodiscard]] fs::path make_overlay(const fs::path& disk, DiskFormat format, std::uint64_t size,
                                    const Scratch& scratch);

/// The command that writes all that an overlay shows into a file of its own.
[[nodiscard]] Strings conversion(const fs::path& overlay, const fs::path& to, DiskFormat format, bool compress = false);
/// Waits for a qemu-img that writes, and shows its progress.
void await_writing(Process& qemu_img, Run& run);
/// Writes the overlay's changes into a copy of its backing file, which it has behind it from then on.
void merge_into(const fs::path& copy, DiskFormat format, const fs::path& overlay, Run& run);

/// Calls `visit` with each extent that `qemu-img map` lists.
void map_disk(const std::string& disk, DiskFormat format, const std::function<void(const Json&)>& visit);
/// Where the overlay itself holds something.
[[nodiscard]] std::vector<Extent> written_extents(const fs::path& overlay);

}  // namespace imagebake
