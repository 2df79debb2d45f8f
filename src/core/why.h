#pragma once

#include <string>

namespace imagebake {

enum class Author {
    imagebake,  // it is no entry of a profile: the verifier, the ruleset and the like
    shipped,    // a shipped profile or component
    user,
    unknown,  // the manifest is older than this field
};

/// Why something is in a profile, and who put it there.
struct Why {
    std::string reason{};
    std::string origin{};  // a profile's or component's name, or a file's base name
    std::string where{};   // "file:line:column" in a user's file
    Author author = Author::imagebake;
    bool is_baked = false;  // it was read from the image's manifest

    /// A manifest is the image's word. Whoever it names as author, it opens no file or credential of the host.
    [[nodiscard]] bool speaks_for_host() const { return author == Author::user && !is_baked; }
    /// The same source, for something that follows from this entry.
    [[nodiscard]] Why implying(std::string other_reason) const {
        auto why = *this;
        why.reason = std::move(other_reason);
        return why;
    }
};

template <typename Thing>
struct Wanted {
    Thing what;
    Why why{};
};

}  // namespace imagebake
