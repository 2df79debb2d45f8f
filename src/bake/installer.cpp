#include "bake/installer.h"

#include <fmt/core.h>

#include "bake/preserved.h"
#include "host/log.h"

namespace imagebake {

void install_packages(Guest& guest, const PackageManager& manager, const Transaction& transaction,
                      std::chrono::seconds limit) {
    std::vector paths{"/etc/machine-id"_guest,
                      "/var/lib/dbus/machine-id"_guest,
                      "/var/lib/systemd/random-seed"_guest,
                      "/etc/resolv.conf"_guest,
                      "/.autorelabel"_guest,
                      "/var/log/alternatives.log"_guest};
    auto temporary = manager.files_while_installing();
    for (auto& entry : temporary) {
        entry.path = guest.resolve_parent(entry.path);
        paths.push_back(entry.path);
    }
    const Preserved preserved(guest, paths);
    guest.put(temporary);

    const auto script = fmt::format("cd {}\n{}\n", Command::input_directory, manager.install_script(transaction));
    Command command{{"/bin/sh", "-ec", script},
                    {{"DEBIAN_FRONTEND", "noninteractive"},
                     {"SYSTEMD_OFFLINE", "1"},
                     {"UCF_FORCE_CONFFOLD", "1"},
                     {"LC_ALL", "C"}}};
    for (std::size_t i = 0; i < transaction.size(); ++i) {
        command.inputs.emplace(manager.file_name(i),
                               Content(transaction[i].file, 0, fs::file_size(transaction[i].file), ""));
    }
    command.limit = limit;
    command.on_line = [](const std::string& line) { log::debug(line); };
    const auto result = guest.run(command);

    const auto tool = manager.program();
    const auto tail = last_lines(result.output, 15);
    if (result.timed_out) {
        throw unmet(
            fmt::format("{} did not finish within {} s; a package's script may hang:\n{}", tool, limit.count(), tail),
            "if it only needs longer, raise --script-timeout");
    }
    // rpm only warns when a script fails after the files are in.
    if (result.status != 0 || has(result.output, "scriptlet failed")) {
        const bool full = has(result.output, "No space left") || has(result.output, "more space on");
        throw unmet(fmt::format("the image's {} could not install the packages:\n{}", tool, tail),
                    full ? "make room in the image with --grow" : "");
    }
    preserved.restore();
}

}  // namespace imagebake
