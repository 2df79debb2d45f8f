#pragma once

#include <set>

#include "survey/survey.h"

namespace imagebake {

/// A file of the user's that can be run. No package database knows of it.
struct Program {
    Entry entry;
    std::string url{};  // empty if it was not downloaded
    bool is_public = false;

    /// Empty unless anybody may read the file: the hash of a short secret gives the secret away.
    [[nodiscard]] std::string public_sha256() const { return is_public ? entry.content.sha256() : ""; }
};

/// What a bake has put into an image. It is empty for one that is not baked.
struct Contents {
    std::vector<Entry> files{};
    std::set<GuestPath> private_files{};  // those of them that other users cannot read
    std::string ruleset{};                // with its drop-ins
    std::vector<Program> programs{};
    std::vector<BakedImage> images{};
};

/// As they are on the disk, whatever the manifest says of them. For container images it runs the image's containerd.
[[nodiscard]] Contents read_contents(Guest& guest, const Survey& survey);
/// The same for an image that has just been judged to be as its manifest says, without reading every file again.
[[nodiscard]] Contents contents_as_baked(const GuestReader& guest, const Survey& survey);

}  // namespace imagebake
