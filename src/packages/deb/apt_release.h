#pragma once

#include <ctime>

#include "core/settings.h"
#include "packages/package.h"

namespace imagebake {

/// A list of packages that apt would fetch.
struct AptList {
    /// One way in which the list is offered.
    struct Form {
        Strings paths;  // below the Release file's directory, in the order in which to try them
        Checksum checksum;
    };
    std::vector<Form> forms;   // the best compression first
    bool is_optional = false;  // apt goes on without it
};

/// The Release file of an apt repository, read by apt's rules.
class AptRelease {
public:
    explicit AptRelease(std::string_view text);

    /// Why it may not be used at this time, or empty.
    [[nodiscard]] std::string why_not_current(std::time_t now) const;
    [[nodiscard]] bool is_last_resort() const { return is_yes("notautomatic"); }
    /// The fields by which pins choose a repository, and by which a security suite is known.
    [[nodiscard]] Settings identity() const;
    [[nodiscard]] bool supports(const std::string& architecture) const;
    /// With no components, the list of a flat repository.
    [[nodiscard]] std::vector<AptList> lists(const Strings& components, const std::string& arch) const;

private:
    struct File {
        Checksum checksum;
        bool is_empty = false;
    };

    [[nodiscard]] bool is_yes(const std::string& field) const;
    [[nodiscard]] std::optional<AptList> list_in(const std::string& directory) const;

    Settings fields_;
    std::map<std::string, File> files_;
};

}  // namespace imagebake
