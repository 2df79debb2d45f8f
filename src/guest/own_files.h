#pragma once

#include <set>

#include "core/finding.h"
#include "guest/guest.h"

namespace imagebake {

/// The files that the user's profile and hooks have written, and the way to have the image's programs judge them.
class OwnFiles {
public:
    /// Whether the text of a file may be shown.
    using IsPublic = std::function<bool(const GuestReader&, const GuestPath&)>;

    OwnFiles(Guest& guest, std::set<GuestPath> paths, IsPublic is_public)
        : guest_(guest), paths_(std::move(paths)), is_public_(std::move(is_public)) {}

    [[nodiscard]] const GuestReader& image() const { return guest_; }
    /// Those that fit one of the globs.
    [[nodiscard]] std::vector<GuestPath> matching(const Strings& globs) const;
    /// Runs shell commands in the image, with these arguments. They can write only to /run and /tmp, which are thrown
    /// away.
    [[nodiscard]] CommandResult ask(const std::string& script, const Strings& arguments = {}) const;
    /// The end of what a program has said about these files, without any line that it quotes from a private one.
    [[nodiscard]] std::string quote(const std::string& said, const std::vector<GuestPath>& files) const;

private:
    Guest& guest_;
    std::set<GuestPath> paths_;
    IsPublic is_public_;
};

/// What one of the image's programs holds against those files. Nothing if there is none for it to judge.
using Opinion = std::optional<Faults>;

}  // namespace imagebake
