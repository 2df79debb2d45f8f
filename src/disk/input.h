#pragma once

#include <map>

#include "core/error.h"
#include "disk/format.h"
#include "host/run.h"

namespace imagebake {

struct InputOptions {
    std::optional<DiskFormat> format{};
    bool allow_backing = false;
};

/// A disk that is safe to hand to qemu. It is only ever read.
struct InputDisk {
    fs::path given{};
    DiskFormat given_format = DiskFormat::raw;
    fs::path path;  // absolute; an unpacked copy if the given file is an archive
    DiskFormat format;
    std::uint64_t size = 0;
    std::vector<fs::path> backing{};
    std::map<fs::path, std::string> stamps{};  // of each file, when it was opened

    /// Several programs open these files by name, at different times. Had one changed, their work would not fit
    /// together.
    void require_unchanged() const;
    /// `output` is absolute, and without links.
    void refuse_to_replace_backing(const fs::path& output) const;
};

/// What the file is, without unpacking it.
[[nodiscard]] DiskFormat identify_input(const fs::path& path, const InputOptions& options);
/// Refuses what is damaged, in use by a running machine, or linked to files outside its own directory.
[[nodiscard]] InputDisk open_input(const fs::path& path, const InputOptions& options, Run& run);

}  // namespace imagebake
