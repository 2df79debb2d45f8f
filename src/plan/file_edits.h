#pragma once

#include "core/error.h"
#include "plan/edit.h"
#include "plan/places.h"

namespace imagebake {

struct FileEdits {
    std::vector<Edit> edits{};            // removals, then the rest with parents first
    std::vector<Manifest::File> files{};  // for the manifest
    std::vector<GuestPath> owned{};       // what has been or will be written by imagebake
    std::vector<Problem> warnings{};
};

/// The edits from what stands at `places` to what is wanted, taking back what an earlier bake wrote and nobody wants
/// now. Throws if entries cannot be made, or contradict each other.
[[nodiscard]] FileEdits plan_file_edits(const std::vector<WantedEntry>& all_wanted, const Places& places,
                                        const std::optional<Manifest>& previous,
                                        const std::vector<Filesystem>& filesystems);

}  // namespace imagebake
