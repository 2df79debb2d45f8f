#include "vm/agent.h"

#include "guest/mounted_guest.h"
#include "host/embedded.h"
#include "host/locations.h"
#include "survey/labels.h"
#include "vm/on_node/channel.h"

namespace imagebake {
namespace {

std::vector<Entry> agent_entries(const GuestReader& guest, Arch arch) {
    const std::string unit = "imagebake-trial.service";
    // Not under /etc, where the presets of a first boot would disable it.
    const auto units = guest.resolve("/usr/lib/systemd/system"_guest);
    const auto wanted = guest.resolve(units / "sysinit.target.wants");
    return {{.path = guest.resolve_parent(GuestPath(agent_path)),
             .mode = 0755,
             .content = Content::of_file(trial_program(arch))},
            Entry::file(units / unit, std::string(embedded::trial_service)),
            Entry::link(wanted / unit, (units / unit).str())};
}

}  // namespace

void attach_agent(const fs::path& overlay, Arch arch, Accelerator accelerator, Run& run) {
    Appliance appliance(overlay, run.scratch(), accelerator);
    MountedGuest guest(appliance, run);
    const auto entries = agent_entries(guest, arch);
    with_context("cannot put the test's agent into the throwaway disk", "", [&] { guest.put(entries); });
    if (const auto policy = LabelPolicy::read(guest, run.scratch())) {
        std::map<GuestPath, FileType> paths;
        for (const auto& entry : entries) paths.emplace(entry.path, entry.type);
        guest.set_labels(wrong_labels(guest, *policy, paths));
    }
    guest.unmount();
    appliance.shut_down();
}

}  // namespace imagebake
