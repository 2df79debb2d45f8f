#include "node/arguments.h"

#include <fmt/core.h>

namespace imagebake {
namespace {

/// What follows this word is for init.
constexpr const char* end_of_arguments = "--";

/// The kernel takes '-' and '_' in a key alike.
std::string key_of(const std::string& argument) { return replace_all(split(argument, '=').front(), "-", "_"); }

}  // namespace

Strings split_arguments(std::string_view line) {
    Strings arguments(1);
    bool is_quoted = false;
    for (const char letter : line) {
        if (letter == '"') is_quoted = !is_quoted;
        if (!is_quoted && contains(std::string_view(" \t\r\n"), letter)) {
            arguments.emplace_back();
        } else {
            arguments.back() += letter;
        }
    }
    std::erase(arguments, "");
    return arguments;
}

bool ArgumentRules::adds(const std::string& argument) const {
    return std::any_of(add.begin(), add.end(), [&](const auto& added) { return added.what == argument; });
}

bool ArgumentRules::removes(const std::string& argument) const {
    const auto matches = [&](const auto& glob) { return glob_matches(glob.what, argument); };
    return !adds(argument) && std::any_of(remove.begin(), remove.end(), matches);
}

bool ArgumentRules::is_in_force(const std::string& argument, const Strings& line) const {
    bool in_force = false;
    for (const auto& word : line) {
        if (word == end_of_arguments) break;
        if (word == argument) in_force = true;
        if (key_of(word) == key_of(argument) && !adds(word)) in_force = false;
    }
    return in_force;
}

Strings ArgumentRules::applied_to(Strings line) const {
    std::erase_if(line, [&](const std::string& word) { return removes(word); });
    for (const auto& [argument, why] : add) {
        if (is_in_force(argument, line)) continue;
        std::erase(line, argument);
        line.insert(std::find(line.begin(), line.end(), end_of_arguments), argument);
    }
    return line;
}

Faults ArgumentRules::judge(const Kernel& kernel, const std::string& remedy, Outcome severity) const {
    Faults faults;
    const auto fault = [&](const std::string& what, const Why& why) {
        const auto message = fmt::format("kernel {} {}: {}", kernel.release.str(), what, why.reason);
        faults.push_back(
            {.problem = {.message = message, .hint = remedy, .where = kernel.entry}, .severity = severity});
    };
    const auto line = split_arguments(kernel.command_line);
    for (const auto& [argument, why] : add) {
        if (is_in_force(argument, line)) continue;
        fault(contains(line, argument) ? "has another value after " + argument : "lacks the argument " + argument, why);
    }
    for (const auto& [glob, why] : remove) {
        for (const auto& word : line) {
            if (!adds(word) && glob_matches(glob, word)) fault("has the argument " + word, why);
        }
    }
    return faults;
}

}  // namespace imagebake
