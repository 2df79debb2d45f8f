#include "system/arguments.h"

#include <fmt/core.h>

#include <functional>
#include <set>

namespace imagebake {
namespace {

/// What follows this word is for init.
constexpr const char* end_of_arguments = "--";

/// The kernel takes '-' and '_' in a key alike.
std::string key_of(const std::string& argument) { return replace_all(split(argument, '=').front(), "-", "_"); }

bool is_page_size(const std::string& argument) {
    return contains(Strings{"hugepagesz", "default_hugepagesz"}, key_of(argument));
}

/// Order counts within a family. That is one key, or the keys for huge pages, where a number is of the size before it.
std::string family_of(const std::string& argument) { return is_page_size(argument) ? "hugepages" : key_of(argument); }

Strings before_init(const Strings& line) {
    return {line.begin(), std::find(line.begin(), line.end(), end_of_arguments)};
}

/// What each argument sets: itself, or for a number of huge pages, its size.
Strings subjects_of(Strings line) {
    std::string size;
    for (auto& argument : line) {
        if (is_page_size(argument)) size = argument;
        if (key_of(argument) == "hugepages" && !size.empty()) argument = size;
    }
    return line;
}

/// `later` at the end of `earlier`, which loses what `later` says again.
template <typename Item, typename Text>
std::vector<Item> followed_by(const std::vector<Item>& earlier, const std::vector<Item>& later, Text text) {
    const auto old_subjects = subjects_of(texts(earlier, text));
    const auto new_subjects = subjects_of(texts(later, text));
    std::vector<Item> all;
    for (std::size_t i = 0; i < earlier.size(); ++i) {
        if (!contains(new_subjects, old_subjects[i])) all.push_back(earlier[i]);
    }
    append(all, later);
    return all;
}

}  // namespace

Strings kin_of(const std::string& argument, Strings arguments) {
    std::erase_if(arguments, [family = family_of(argument)](const auto& other) { return family_of(other) != family; });
    return arguments;
}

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

Strings ArgumentRules::added() const { return texts(add, std::mem_fn(&Wanted<std::string>::what)); }

void ArgumentRules::add_after(const ArgumentRules& later) {
    add = followed_by(add, later.add, std::mem_fn(&Wanted<std::string>::what));
}

bool ArgumentRules::is_in_force(const std::string& argument, const Strings& line) const {
    const auto wanted = kin_of(argument, added());
    const auto found = kin_of(argument, before_init(line));
    return found.size() >= wanted.size() && std::equal(wanted.rbegin(), wanted.rend(), found.rbegin());
}

Strings ArgumentRules::applied_to(Strings line) const {
    std::erase_if(line, [&](const std::string& word) { return removes(word); });
    auto lacking = added();
    std::erase_if(lacking, [&](const std::string& argument) { return is_in_force(argument, line); });
    auto result = followed_by(before_init(line), lacking, std::identity());
    result.insert(result.end(), std::find(line.begin(), line.end(), end_of_arguments), line.end());
    return result;
}

Faults ArgumentRules::judge(const Kernel& kernel, const std::string& remedy, Outcome severity) const {
    Faults faults;
    const auto fault = [&](const std::string& what, const Why& why) {
        const auto message = fmt::format("kernel {} {}: {}", kernel.release.str(), what, why.reason);
        faults.push_back(
            {.problem = {.message = message, .hint = remedy, .where = kernel.entry}, .severity = severity});
    };
    const auto line = split_arguments(kernel.command_line);
    std::set<std::string> families;
    for (const auto& [argument, why] : add) {
        if (!families.insert(family_of(argument)).second || is_in_force(argument, line)) continue;
        const auto kin = kin_of(argument, added());
        if (kin.size() > 1) {
            fault(fmt::format("does not end its values with '{}', in that order", join(kin, " ")), why);
        } else {
            fault((contains(line, argument) ? "has another value after " : "lacks the argument ") + argument, why);
        }
    }
    for (const auto& [glob, why] : remove) {
        for (const auto& word : line) {
            if (!adds(word) && glob_matches(glob, word)) fault("has the argument " + word, why);
        }
    }
    return faults;
}

}  // namespace imagebake
