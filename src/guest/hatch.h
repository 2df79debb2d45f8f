#pragma once

#include "guest/entry.h"
#include "host/run.h"

namespace imagebake {

class Appliance;

/// A small disk of the appliance's, through which large files pass in both directions. The host reads and writes the
/// disk's file, and the appliance copies with direct I/O, so no emulated instruction touches the bytes.
/// Paths start at libguestfs's own root.
class Hatch {
public:
    static constexpr std::uint64_t size = 128 * mib;
    /// Below this, starting the copy costs more than it saves.
    static constexpr std::uint64_t worthwhile = 8 * mib;

    Hatch(Appliance& appliance, Run& run);

    /// Gives an empty file that content.
    void fill(const std::string& path, const Content& content);
    /// `count` is at most a few MiB. It is quick when a file is read from start to end.
    [[nodiscard]] std::string read(const std::string& path, std::uint64_t offset, std::size_t count);
    /// For when a file may have changed.
    void forget() { held_path_.clear(); }

private:
    Appliance& appliance_;
    Run& run_;
    HostFile disk_;
    std::string held_path_;
    std::uint64_t held_offset_ = 0;
};

}  // namespace imagebake
