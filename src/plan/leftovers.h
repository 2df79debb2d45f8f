#pragma once

#include "core/text.h"

namespace imagebake {

// What generalize takes out of an image. docs/patching.md has the same table.

/// Paths that go for one reason.
struct Leftovers {
    const char* reason;
    Strings globs;           // "~" stands for each account's home
    bool is_secret = false;  // then no bake keeps a copy of one that it replaces
    bool only_files = false;
};

/// Lines that go from files that stay. They are compared in lower case, without spaces.
struct LeftoverLines {
    const char* reason;
    Strings files;
    Strings lines;
};

namespace leftovers {

extern const std::vector<Leftovers> paths;
extern const std::vector<LeftoverLines> lines;
/// What Ubuntu's installer tells cloud-init, and what goes only if that is found.
extern const Leftovers installer_settings;
extern const Leftovers beside_installer_settings;
/// These go only where cloud-init writes the network's settings anew.
extern const Leftovers networks;

inline constexpr const char* history_reason = "it is the history of one machine";
inline constexpr const char* name_reason = "it names one machine";

}  // namespace leftovers
}  // namespace imagebake
