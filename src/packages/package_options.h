#pragma once

#include "host/download_cache.h"
#include "packages/lock.h"

namespace imagebake {

/// What the command line says of the sources of packages.
struct PackageOptions {
    std::vector<fs::path> directories{};
    Strings repositories{};  // "URL", or "URL SUITE COMPONENT..." for apt
    bool image_repositories = true;
    bool offline = false;
    bool allow_unsigned = false;  // for the user's only source
    Strings unsigned_sources{};   // URLs, directories, or dnf's names of repositories
    std::optional<Lock> lock{};

    [[nodiscard]] DownloadRules downloads() const { return {.offline = offline, .folders = directories}; }
};

}  // namespace imagebake
