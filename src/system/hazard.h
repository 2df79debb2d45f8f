#pragma once

#include <array>

#include "core/finding.h"
#include "core/text.h"
#include "core/why.h"

namespace imagebake {

/// Something that can be seen in an image or on a node. It is seen if any of its subjects is.
struct Sign {
    enum class Kind { sysctl, argument, kernel_lacks, enabled, masked, file, leftover, missing, mount, swap };

    Kind kind = Kind::file;
    Strings subjects{};                    // keys, arguments, options, units or paths
    Strings patterns{};                    // globs, of which the subject's value, line or option must match one
    std::optional<std::uint64_t> below{};  // for a sysctl, in place of patterns
};

/// How a profile spells one kind of sign.
struct SignSpelling {
    Sign::Kind kind;
    const char* key;
    const char* patterns_key = nullptr;
    bool needs_patterns = false;
    bool takes_paths = false;
};
inline constexpr std::array<SignSpelling, 10> sign_spellings{{
    {.kind = Sign::Kind::sysctl, .key = "sysctl", .patterns_key = "value", .needs_patterns = true},
    {.kind = Sign::Kind::argument, .key = "argument"},
    {.kind = Sign::Kind::kernel_lacks, .key = "kernel_lacks"},
    {.kind = Sign::Kind::enabled, .key = "enabled"},
    {.kind = Sign::Kind::masked, .key = "masked"},
    {.kind = Sign::Kind::file, .key = "file", .patterns_key = "line", .takes_paths = true},
    {.kind = Sign::Kind::leftover, .key = "leftover", .patterns_key = "line", .takes_paths = true},
    {.kind = Sign::Kind::missing, .key = "missing", .takes_paths = true},
    {.kind = Sign::Kind::mount, .key = "mount", .patterns_key = "option", .needs_patterns = true, .takes_paths = true},
    {.kind = Sign::Kind::swap, .key = "swap"},
}};

/// The checks under which a hazard can be reported.
inline constexpr std::array hazard_checks{
    check_name::kernel_arguments, check_name::kernel_settings, check_name::mounts,           check_name::swap,
    check_name::services,         check_name::programs,        check_name::package_database, check_name::identity};

/// A known cause of broken nodes, as a row of data.
struct Hazard {
    std::string name;
    std::string check{};
    std::vector<Sign> when{};    // all must be seen; the first says where
    std::vector<Sign> unless{};  // none may be seen
    bool fails = false;          // it undoes something that a bake proves
    std::string remedy{};        // may hold {file} and {found}
    Why why{};                   // the reason is the symptom
};

/// As a profile and a manifest have it, without the reason.
[[nodiscard]] Json hazard_document(const Hazard& hazard);
/// For the verifier, which reads only what `hazard_document` wrote. Throws a JSON exception for anything else.
[[nodiscard]] Hazard hazard_from_manifest(const Json& document);

}  // namespace imagebake
