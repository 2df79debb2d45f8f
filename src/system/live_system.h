#pragma once

#include <functional>

#include "core/local_reader.h"
#include "core/process.h"

namespace imagebake {

/// The running machine, as its checks see it. A test puts a directory and a function in its place.
struct LiveSystem {
    LocalReader files{};
    std::function<ProcessResult(const Strings&, std::chrono::seconds)> runner = run_program;

    [[nodiscard]] ProcessResult run(const Strings& command,
                                    std::chrono::seconds limit = std::chrono::minutes(1)) const {
        return runner(command, limit);
    }
    /// A file of /proc or /sys. Those claim to be empty, so `files` cannot read them.
    [[nodiscard]] std::optional<std::string> read(const GuestPath& file) const {
        return read_file(files.host_path(file));
    }
    [[nodiscard]] bool exists(const GuestPath& path) const { return fs::exists(files.host_path(path)); }
};

}  // namespace imagebake
