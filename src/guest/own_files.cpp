#include "guest/own_files.h"

#include "core/settings.h"

namespace imagebake {

std::vector<GuestPath> OwnFiles::matching(const Strings& globs) const {
    std::vector<GuestPath> found;
    for (const auto& path : paths_) {
        const auto fits = [&](const std::string& glob) { return glob_matches(glob, path.str()); };
        if (std::any_of(globs.begin(), globs.end(), fits) && guest_.is(FileType::file, path)) found.push_back(path);
    }
    return found;
}

CommandResult OwnFiles::ask(const std::string& script, const Strings& arguments) const {
    const std::string started = "imagebake-started\n";
    Command command{.arguments = {"/bin/sh", "-c", "echo " + started + "mount -n -t tmpfs tmp /tmp\n" + script, "sh"},
                    .environment = {{"LC_ALL", "C"}},
                    .modules = {"overlay"}};
    append(command.arguments, arguments);
    auto result = guest_.run(command);
    if (result.timed_out) throw unmet("a program of the image hangs over its configuration");
    if (!result.output.starts_with(started)) {
        throw unmet("the image's programs do not run here: " + last_lines(result.output, 1),
                    "'imagebake doctor' says what this host lacks");
    }
    result.output.erase(0, started.size());
    return result;
}

std::string OwnFiles::quote(const std::string& said, const std::vector<GuestPath>& files) const {
    constexpr std::size_t shortest_secret = 4;
    auto text = last_lines(trim(said), 6);
    for (const auto& file : files) {
        if (is_public_(guest_, file)) continue;
        for (const auto& line : config_lines(guest_, file)) {
            if (line.text.size() >= shortest_secret) text = replace_all(text, line.text, "(a private line)");
        }
    }
    return text;
}

}  // namespace imagebake
