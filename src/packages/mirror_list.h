#pragma once

#include "core/text.h"

namespace imagebake {

/// The base URLs of a repository, and the SHA-256 sums that a metalink allows for its repomd.xml.
struct MirrorList {
    Strings urls{};
    Strings index_hashes{};
};

/// `text` has a URL on each line, or is a metalink. Throws if it is any other XML.
[[nodiscard]] MirrorList parse_mirror_list(std::string_view text);

}  // namespace imagebake
