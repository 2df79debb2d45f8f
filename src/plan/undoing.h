#pragma once

#include "plan/places.h"

namespace imagebake {

/// What it takes for a later bake to undo this one, and for this one to undo an earlier one.
struct Undoing {
    std::vector<WantedEntry> entries{};      // the copies to keep, and what the image gets back
    std::map<GuestPath, Entry> originals{};  // what our files have replaced, by their place
    std::vector<Entry> removed_links{};
};

/// Of replaced files. Any of them may hold a secret, so a generalized image has none.
enum class Copies { kept, none };

/// `packages_ran` says that this bake's packages may have put a newer file of the vendor's in the place of ours.
[[nodiscard]] Undoing plan_undoing(const GuestReader& image, const std::vector<WantedEntry>& all_wanted,
                                   const Places& places, const std::optional<Manifest>& previous, bool packages_ran,
                                   Copies copies);

}  // namespace imagebake
