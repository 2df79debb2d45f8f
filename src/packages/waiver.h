#pragma once

#include "packages/package_options.h"
#include "packages/repository.h"

namespace imagebake {

/// The sources that --allow-unsigned is for.
class Waiver {
public:
    Waiver() = default;
    /// `candidates` are the user's own sources that have no key, of which the bare flag means the only one. Throws if
    /// there are several.
    Waiver(const PackageOptions& options, const Strings& candidates, const Settings& dnf_variables);

    [[nodiscard]] bool covers(const Repository& repository) const;
    /// `place` is a directory of packages.
    [[nodiscard]] bool covers(const std::string& place) const;
    [[nodiscard]] bool covers(const Lock::Pin& pin) const;

    /// The flag that would cover a repository, a directory or a locked package's source.
    static std::string flag_for(const std::string& place);

private:
    Strings names_;   // as they were given
    Strings places_;  // in one spelling
    bool covers_lock_ = false;
};

}  // namespace imagebake
