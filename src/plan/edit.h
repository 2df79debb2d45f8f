#pragma once

#include "guest/guest.h"

namespace imagebake {

/// One change to one path, and why it is needed. Paths are resolved.
struct Edit {
    std::optional<Entry> before;
    std::optional<Entry> after;
    std::string reason;
    bool is_users = false;      // an entry of their own profile asks for it
    bool is_shut_away = false;  // it lies under a directory that other users cannot enter, before or afterwards

    [[nodiscard]] const Entry& subject() const { return after ? *after : before.value(); }
    [[nodiscard]] Change change() const {
        auto kind = before ? Change::Kind::changed : Change::Kind::added;
        if (!after) kind = Change::Kind::removed;
        return {.kind = kind, .path = subject().path, .type = subject().type};
    }
};

[[nodiscard]] inline std::vector<GuestPath> paths_of(const std::vector<Edit>& edits) {
    std::vector<GuestPath> paths;
    paths.reserve(edits.size());
    for (const auto& edit : edits) paths.push_back(edit.subject().path);
    return paths;
}

}  // namespace imagebake
