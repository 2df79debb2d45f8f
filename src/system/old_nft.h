#pragma once

#include "core/text.h"

/// A pod that shares the node's network brings its own nft: kube-proxy's is 1.0.6. Whatever an nft is asked to do, it
/// first reads every set of every table. From 1.1.2 on, nft notes in the kernel how a set was declared, and an older
/// one dies of SIGSEGV on the note for a set that was declared by `type`, or for a map written inside a rule.
namespace imagebake {

/// A set or map in the kernel.
struct KernelSet {
    std::string table;  // "inet imagebake"
    std::string name;
    bool is_in_rule = false;

    [[nodiscard]] std::string describe() const;
};

/// Asks the kernel which sets of this network namespace carry such a note.
[[nodiscard]] std::vector<KernelSet> sets_that_crash_old_nft();

/// Whether a set's user data, as nft stores it, holds such a note.
[[nodiscard]] bool crashes_old_nft(std::string_view user_data);

/// nft's listing of a table, with sets declared by `typeof` wherever an expression stands for each of their types.
[[nodiscard]] std::string declared_by_typeof(std::string_view listing);

}  // namespace imagebake
