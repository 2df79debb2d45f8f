#pragma once

#include "guest/guest.h"

namespace imagebake {

/// Files that are to be as they were once a program of the guest has run.
class Preserved {
public:
    Preserved(Guest& guest, const std::vector<GuestPath>& paths) : guest_(guest) {
        for (const auto& path : paths) saved_.emplace(guest.resolve_parent(path), read_entry(guest, path, 16 * mib));
    }

    void restore() const {
        std::vector<GuestPath> removals;
        std::vector<Entry> writes;
        for (const auto& [path, before] : saved_) {
            if (read_entry(guest_, path, 0) == before) continue;
            if (before) {
                writes.push_back(*before);
            } else {
                removals.push_back(path);
            }
        }
        guest_.remove(removals);
        guest_.put(writes);
    }

private:
    Guest& guest_;
    std::map<GuestPath, std::optional<Entry>> saved_;
};

/// Writes the files whose directories exist, until the result is restored.
[[nodiscard]] inline Preserved lend_files(Guest& guest, std::vector<Entry> files) {
    std::erase_if(files, [&](const Entry& file) { return !guest.is(FileType::directory, file.path.parent()); });
    std::vector<GuestPath> paths;
    for (auto& file : files) {
        file.path = guest.resolve_parent(file.path);
        paths.push_back(file.path);
    }
    Preserved before(guest, paths);
    guest.put(files);
    return before;
}

}  // namespace imagebake
