#pragma once

#include "manifest/manifest.h"
#include "plan/goal.h"

namespace imagebake {

/// What stands at the paths that a plan is about, and above them.
struct Places {
    std::map<GuestPath, GuestPath> unfollowed;  // path -> its resolved name, with a link at its end left alone
    std::map<GuestPath, GuestPath> followed;    // the same with that link followed, for directories
    std::map<GuestPath, Entry> entries;         // by resolved name
    std::map<GuestPath, std::vector<GuestPath>> children;  // of the directories that an earlier bake made

    void merge(Places other);
    [[nodiscard]] const Entry* find(const GuestPath& resolved) const;
    [[nodiscard]] const GuestPath& place_of(const WantedEntry& wanted) const;
};

[[nodiscard]] Places observe(const GuestReader& image, const std::vector<WantedEntry>& all_wanted,
                             const std::optional<Manifest>& manifest);

}  // namespace imagebake
