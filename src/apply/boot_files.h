#pragma once

#include "guest/guest_script.h"
#include "host/run.h"
#include "plan/boot_change.h"

namespace imagebake {

/// Debian's packages each rebuild the initramfs or the boot menu. This makes the script only note what they ask for.
void defer_boot_files(const GuestReader& guest, GuestScript& script);
/// Adds what such a script has noted.
void add_deferred(const GuestReader& guest, const std::string& output, BootChange& change);

void rebuild_boot_files(Guest& guest, const BootChange& change, std::chrono::seconds limit, Run& run);

}  // namespace imagebake
