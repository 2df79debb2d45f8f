#pragma once

#include <atomic>

#include "core/host_file.h"

namespace imagebake {

/// A private temporary directory. It is locked while it lives, so the next run can remove one that SIGKILL left.
class Scratch {
public:
    Scratch();
    Scratch(const Scratch&) = delete;
    Scratch& operator=(const Scratch&) = delete;
    ~Scratch();

    [[nodiscard]] const fs::path& path() const { return path_; }
    /// A name inside it that has not been handed out before.
    [[nodiscard]] fs::path fresh(std::string_view name) const;
    /// The same in another directory, for what must be renamed or linked there. It is hidden, and adopted.
    [[nodiscard]] fs::path fresh_in(const fs::path& directory, std::string_view name) const;
    /// Has a file or directory elsewhere removed with this one, unless somebody then holds its lock.
    void adopt(const fs::path& outside) const;

private:
    fs::path path_;
    std::optional<HostFile> lock_;
    mutable std::atomic<int> handed_out_{0};
};

}  // namespace imagebake
