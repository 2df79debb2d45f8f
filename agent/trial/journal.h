#pragma once

#include "core/text.h"

namespace imagebake::agent {

/// Replaces this process by journalctl, in this process's own SELinux domain. A policy may otherwise move it into one
/// that is meant for users, and cannot open the system's journal.
[[noreturn]] void become_journalctl(Strings arguments);

}  // namespace imagebake::agent
