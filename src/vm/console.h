#pragma once

#include "core/host_file.h"

namespace imagebake {

/// What a machine has written to its serial port.
class Console {
public:
    /// `log` gets all of it as it comes, so that it is there however the run ends. It may be empty.
    explicit Console(const fs::path& log);

    /// Returns the lines that this piece completes: a serial port delivers a few bytes at a time.
    std::string add(const std::string& piece);
    /// Its last MiB or more.
    [[nodiscard]] const std::string& text() const { return text_; }

private:
    std::optional<HostFile> log_;
    std::string text_;
    std::string unfinished_;
};

/// A console's last lines, without its escape sequences.
[[nodiscard]] std::string console_tail(std::string_view console);

}  // namespace imagebake
