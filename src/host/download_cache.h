#pragma once

#include "host/scratch.h"

namespace imagebake {

/// The cache of downloads, which concurrent bakes share. It is only ever renamed into, so it needs no lock. A run works
/// on links or copies in its own scratch directory, so the cache may be deleted at any time.
class DownloadCache {
public:
    explicit DownloadCache(const Scratch& scratch);

    /// The entry, as a file of this run's own, which must not be written to.
    [[nodiscard]] std::optional<fs::path> take(const std::string& name) const;
    /// A file in the scratch directory must not be written to afterwards.
    void keep(const std::string& name, const fs::path& file) const;
    void keep_text(const std::string& name, std::string_view text) const;

private:
    const Scratch& scratch_;
    fs::path directory_;
};

/// Copies the bytes alone, so that the copy is ours to write and to remove.
void copy_content(const fs::path& from, const fs::path& to);

}  // namespace imagebake
