#include "guest/guest_script.h"

#include <fmt/core.h>

#include "core/error.h"
#include "guest/posing.h"
#include "host/log.h"

namespace imagebake {

std::string run_script(Guest& guest, const GuestScript& script, std::chrono::seconds limit) {
    bool scriptlet_failed = false;  // rpm only warns of that once the files are in
    Command command{.arguments = {"/bin/sh", "-ec", fmt::format("cd {}\n{}\n", Command::input_directory, script.text)},
                    .environment = script.environment,
                    .inputs = script.inputs,
                    .limit = limit,
                    .on_line = [&](const std::string& line) {
                        log::debug(line);
                        if (script.on_line) script.on_line(line);
                        scriptlet_failed = scriptlet_failed || has(line, "scriptlet failed");
                    }};
    command.environment.insert({{"DEBIAN_FRONTEND", "noninteractive"},
                                {"SYSTEMD_OFFLINE", "1"},
                                {"UCF_FORCE_CONFFOLD", "1"},
                                {"FK_MACHINE", "none"},  // else flash-kernel fails on a board that it does not know
                                {"LC_ALL", "C"}});
    pose_as_kernel(command, script.kernels);
    const auto result = guest.run(command);
    const auto tail = last_lines(result.output, 15);
    if (result.timed_out) {
        throw unmet(fmt::format("{} did not finish within {} s; a package's script may hang:\n{}", script.tool,
                                limit.count(), tail),
                    "if it only needs longer, raise --script-timeout");
    }
    if (result.status != 0 || scriptlet_failed) {
        const bool full = has(result.output, "No space left") || has(result.output, "more space on");
        throw unmet(
            fmt::format("the image's {} could not {} (status {}):\n{}", script.tool, script.job, result.status, tail),
            full ? "make room in the image with --grow, or in /boot with kernel: {keep: 1}" : "");
    }
    return result.output;
}

}  // namespace imagebake
