#include "apply/hooks.h"

#include <fmt/core.h>

#include "guest/posing.h"
#include "host/log.h"

namespace imagebake {
namespace {

/// A shell quotes the line at which it fails, and a command may hold a secret.
std::string without_own_lines(const Hook& hook, std::string output) {
    constexpr std::size_t longest_command = 64 * kib;
    for (const auto& line : hook.is_command ? lines(hook.script.read_at(0, longest_command)) : Strings()) {
        if (words(line).size() > 1) output = replace_all(output, trim(line), "(a line of the hook)");
    }
    return output;
}

}  // namespace

void run_hook(Guest& guest, const Hook& hook, const Survey& survey, const std::string& profile_name) {
    Command command{
        .arguments = {fmt::format("{}/hook", Command::input_directory)},
        .environment = {{"IMAGEBAKE_DISTRO", value_of(survey.os_release, "ID")},
                        {"IMAGEBAKE_DISTRO_VERSION", value_of(survey.os_release, "VERSION_ID")},
                        {"IMAGEBAKE_ARCH", name_of(survey.arch)},
                        {"IMAGEBAKE_KERNELS",
                         join(texts(survey.kernels, [](const Kernel& kernel) { return kernel.release.str(); }), " ")},
                        {"IMAGEBAKE_PROFILE", profile_name},
                        {"IMAGEBAKE_INPUTS", fmt::format("{}/inputs", Command::input_directory)},
                        {"DEBIAN_FRONTEND", "noninteractive"},
                        {"SYSTEMD_OFFLINE", "1"}},
        .inputs = {{"hook", hook.script}},
        .limit = hook.timeout,
        .on_line = [&](const std::string& line) { log::info("| " + without_own_lines(hook, line)); }};
    command.input_tree = {Entry::directory("/inputs"_guest)};
    for (auto input : hook.inputs) {
        input.path = "/inputs"_guest / input.path.str();
        command.input_tree.push_back(std::move(input));
    }
    // The survey is older than the edit that may have chosen another default.
    const auto releases = default_release(guest);
    if (!releases.empty()) command.environment["IMAGEBAKE_DEFAULT_KERNEL"] = releases.front().str();
    for (const auto& [name, value] : hook.environment) command.environment[name] = value;
    pose_as_kernel(command, releases);

    const auto result = guest.run(command);
    if (result.succeeded()) return;
    const auto tail = result.output.empty() ? "" : ":\n" + without_own_lines(hook, last_lines(result.output, 10));
    if (result.timed_out)
        throw unmet(fmt::format("hook '{}' did not finish within {} s{}", hook.public_name, hook.timeout.count(), tail),
                    "if it only needs longer, give it a 'timeout:'")
            .at(hook.why.where);
    throw unmet(fmt::format("hook '{}' failed with status {}{}", hook.public_name, result.status, tail),
                "hooks run inside the image as root, with no network")
        .at(hook.why.where);
}

}  // namespace imagebake
