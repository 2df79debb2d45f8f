#pragma once

#include "survey/survey.h"

namespace imagebake {

/// What a bake has put into an image. It is empty for one that is not baked.
struct Contents {
    std::vector<Entry> files{};
    std::string ruleset{};  // with its drop-ins
};

/// As they are on the disk, whatever the manifest says of them.
[[nodiscard]] Contents read_contents(const GuestReader& guest, const Survey& survey);
/// The same for an image that has just been judged to be as its manifest says, without reading every file again.
[[nodiscard]] Contents contents_as_baked(const GuestReader& guest, const Survey& survey);

}  // namespace imagebake
