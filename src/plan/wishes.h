#pragma once

#include "core/error.h"
#include "survey/state.h"

namespace imagebake {

/// How one path should end up.
struct Wish {
    enum class Kind {
        exactly,
        exists,  // anything of the entry's type will do; else the entry is made
        absent,
    };
    Entry entry;
    Why why{};
    Kind kind = Kind::exactly;
    bool is_payload = false;
    std::optional<GuestPath> confined_to{};  // an archive's member must not end up outside this
    std::string owner{};                     // names, until the image's accounts are known
    std::string group{};
    std::optional<GuestPath> if_exists{};
};

/// A hook with its script read.
struct Hook {
    std::string name;
    std::string public_name;  // for manifest and report: a command may hold a secret
    Content script;
    Settings environment{};
    std::chrono::seconds timeout{};
    std::string reason{};

    /// Changes when the hook does.
    [[nodiscard]] std::string fingerprint() const;
};

/// All that a bake takes from the host, apart from packages.
struct Materials {
    std::vector<Wish> files;
    std::vector<Hook> hooks;
    Content verifier;
    bool from_manifest = false;  // the user's own files and hooks are not at hand, and stay as they are
};

struct Wishes {
    std::vector<Wish> all;
    /// Users, groups and units that the image lacks. A package may yet bring them.
    std::vector<Problem> unknown;
};

/// Every path that the profile has an opinion on.
[[nodiscard]] Wishes make_wishes(const Profile& profile, const State& state, const Materials& materials);
/// Only those that come from its `files`.
[[nodiscard]] std::vector<Wish> wishes_for_files(const Profile& profile, const State& state,
                                                 const std::vector<Wish>& files);

}  // namespace imagebake
