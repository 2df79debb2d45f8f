#pragma once

#include <vector>

#include "host/scratch.h"

namespace imagebake {

/// Where downloads may come from, beside the cache.
struct DownloadRules {
    bool offline = false;
    std::vector<fs::path> folders{};  // that `imagebake vendor` may have filled
};

/// Where such a folder holds its entries, under the names that they have in the cache.
[[nodiscard]] inline fs::path downloads_in(const fs::path& folder) { return folder / "downloads"; }

/// The cache of downloads, which concurrent bakes share. It is only ever renamed into, so it needs no lock. A run works
/// on links or copies in its own scratch directory, so the cache may be deleted at any time.
class DownloadCache {
public:
    DownloadCache(const Scratch& scratch, std::vector<fs::path> folders);

    /// The entry, as a file of this run's own, which must not be written to.
    [[nodiscard]] std::optional<fs::path> take(const std::string& name) const;
    /// The same for an entry that is named by its content. A folder may have it too, and a damaged copy is passed over.
    [[nodiscard]] std::optional<fs::path> take_sound(const std::string& algorithm, const std::string& hex) const;
    /// The same for an entry that proves itself, as a signature does.
    [[nodiscard]] std::optional<fs::path> take_from_anywhere(const std::string& name) const;
    /// A file in the scratch directory must not be written to afterwards.
    void keep(const std::string& name, const fs::path& file) const;
    void keep_text(const std::string& name, std::string_view text) const;

private:
    [[nodiscard]] std::optional<fs::path> own_copy_of(const fs::path& entry) const;
    [[nodiscard]] std::vector<fs::path> places_of(const std::string& name) const;

    const Scratch& scratch_;
    fs::path directory_;
    std::vector<fs::path> folders_;
};

/// Copies the bytes alone, so that the copy is ours to write and to remove.
void copy_content(const fs::path& from, const fs::path& to);

}  // namespace imagebake
