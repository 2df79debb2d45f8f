#pragma once

#include <string>

#include "core/place.h"

namespace imagebake {

enum class Author {
    imagebake,  // it is no entry of a profile: the verifier, the ruleset and the like
    shipped,    // a shipped profile or component
    user,
};

/// What has asked for an entry.
struct Origin {
    enum class Kind {
        profile,       // a profile or a component
        command_line,  // a flag
        kubernetes,    // the shipped data for a minor release
        kubeadm,       // its list of container images
    };

    Kind kind = Kind::profile;
    std::string name{};  // as reports and manifests spell it: a shipped name, a file's base name or a flag

    static Origin flag(std::string name) { return {.kind = Kind::command_line, .name = std::move(name)}; }
    static Origin kubernetes() { return {.kind = Kind::kubernetes, .name = "kubernetes"}; }
    static Origin kubeadm() { return {.kind = Kind::kubeadm}; }

    bool operator==(const Origin&) const = default;
};

/// Why something is in a profile, and who put it there.
struct Why {
    std::string reason{};
    Origin origin{};
    Place where{};  // in a user's file
    Author author = Author::imagebake;
    bool is_baked = false;  // it was read from the image's manifest

    /// A manifest is the image's word. Whoever it names as author, it opens no file or credential of the host.
    [[nodiscard]] bool speaks_for_host() const { return author == Author::user && !is_baked; }
    [[nodiscard]] bool is_from(Origin::Kind kind) const { return origin.kind == kind; }
    static Why of_flag(const std::string& flag) {
        return {.origin = Origin::flag(flag), .where = {flag}, .author = Author::user};
    }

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
