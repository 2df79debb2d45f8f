#pragma once

#include "guest/guest.h"
#include "system/kernels.h"

namespace imagebake {

/// Shell commands that have one of the guest's own tools do a job, with nobody to answer questions.
struct GuestScript {
    std::string tool;
    std::string job;  // as in "could not install the packages"
    std::string text;
    std::map<std::string, std::string> environment{};
    std::map<std::string, Content> inputs{};  // in its working directory
    std::vector<KernelRelease> kernels{};     // of which `uname -r` gives the first that is set up
    std::function<void(const std::string&)> on_line{};
};

/// Returns the end of its output. Throws if it fails, or takes longer than `limit`.
std::string run_script(Guest& guest, const GuestScript& script, std::chrono::seconds limit);

}  // namespace imagebake
