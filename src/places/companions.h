#pragma once

#include <deque>

#include "disk/input.h"
#include "disk/staged_file.h"
#include "places/artifact.h"

namespace imagebake {

/// The small files that describe a baked disk, and so are published with it or not at all.
class Companions {
public:
    /// Claims the names. `checksums` is where to list the disk's hashes, if anywhere.
    Companions(const std::vector<fs::path>& paths, const fs::path& checksums, bool replaces_checksums,
               const Scratch& scratch);

    /// Throws if one of them is a file that the base needs.
    void admit(const InputDisk& base) const;
    /// `texts` is in the order of the paths. Returns the files in the order in which they are to get their names.
    [[nodiscard]] std::vector<StagedFile*> write(const Strings& texts, const std::vector<Artifact>& artifacts);

private:
    std::deque<StagedFile> files_;
    std::optional<StagedFile> checksums_;
};

}  // namespace imagebake
