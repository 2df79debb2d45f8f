#pragma once

#include "checks/checks.h"

namespace imagebake {

/// The files that the user's profile and hooks have written, and the way to have the image's programs judge them.
class OwnFiles {
public:
    explicit OwnFiles(const Case& image);

    /// Those that fit one of the globs.
    [[nodiscard]] std::vector<GuestPath> matching(const Strings& globs) const;
    /// Runs shell commands in the image, with these arguments. They can write only to /run and /tmp, which are thrown
    /// away.
    [[nodiscard]] CommandResult ask(const std::string& script, const Strings& arguments = {}) const;
    /// The end of what a program has said about these files, without any line that it quotes from a private one.
    [[nodiscard]] std::string quote(const std::string& said, const std::vector<GuestPath>& files) const;

    const Case& image;

private:
    std::set<GuestPath> paths_;
};

/// What one of the image's programs holds against those files. Nothing if there is none for it to judge.
using Opinion = std::optional<Faults>;

[[nodiscard]] Opinion ask_systemd(const OwnFiles& own);
[[nodiscard]] Opinion ask_containerd(const OwnFiles& own);
[[nodiscard]] Opinion ask_kubelet(const OwnFiles& own);

}  // namespace imagebake
