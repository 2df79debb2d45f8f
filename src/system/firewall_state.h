#pragma once

#include "core/reader.h"

namespace imagebake {

/// What was last loaded in this boot. It is kept in /run.
struct FirewallState {
    bool active = false;
    std::string mode{};
    std::string rules{};   // the last good ones with the drop-ins merged in; empty for the baked file alone
    Strings overrides{};   // those in force
    Strings errors{};      // about those that are not
    std::string inputs{};  // a fingerprint of the files that it was made from
    std::string table{};   // a fingerprint of the table just after loading

    static FirewallState read();
    void write() const;
};

/// Keeps loaders and checks from meeting halfway.
[[nodiscard]] HostFile lock_state();
[[nodiscard]] std::string inputs_fingerprint(const GuestReader& root);

}  // namespace imagebake
