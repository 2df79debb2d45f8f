#pragma once

#include "core/finding.h"
#include "core/why.h"
#include "system/kernels.h"

namespace imagebake {

/// What a profile asks of a kernel's command line.
struct ArgumentRules {
    std::vector<Wanted<std::string>> add{};     // in their order, with repeats
    std::vector<Wanted<std::string>> remove{};  // globs; they spare what is added

    [[nodiscard]] bool empty() const { return add.empty() && remove.empty(); }
    [[nodiscard]] bool adds(const std::string& argument) const;
    [[nodiscard]] bool removes(const std::string& argument) const;
    [[nodiscard]] Strings added() const;
    /// Puts another file's additions at the end. An earlier one goes if they say it again.
    void add_after(const ArgumentRules& later);
    /// Whether the line has an added argument and its kin in their order, and no other value comes later and wins.
    [[nodiscard]] bool is_in_force(const std::string& argument, const Strings& line) const;
    /// The line with the rules met. One that meets them stays as it is.
    [[nodiscard]] Strings applied_to(Strings line) const;
    /// Where a kernel's command line departs from the rules.
    [[nodiscard]] Faults judge(const Kernel& kernel, const std::string& remedy, Outcome severity) const;
};

/// Those among which the argument's place counts: the values of its key, or all that set up huge pages.
[[nodiscard]] Strings kin_of(const std::string& argument, Strings arguments);

/// The words of a command line. Quotes keep a word together, and stay in it.
[[nodiscard]] Strings split_arguments(std::string_view line);

}  // namespace imagebake
