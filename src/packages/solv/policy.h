#pragma once

#include "packages/solv/pool.h"

namespace imagebake {

/// Which versions the image's own dnf or apt would take: its holds, pins and advisories.
class Policy {
public:
    /// The holds on the `lifted` names do not count.
    Policy(const PackagePool& pool, const Strings& lifted);

    [[nodiscard]] const std::set<std::string>& held() const { return held_; }
    /// Whether a package that is on offer may not be installed.
    [[nodiscard]] bool forbids(Id id) const;
    /// apt's priority. For dnf all are alike.
    [[nodiscard]] int priority(Id id) const;
    /// The newer version that an installed package would go to, of those that `allows` lets through; else 0.
    [[nodiscard]] Id upgrade_for(Id installed, Upgrade upgrade, const std::function<bool(Id)>& allows) const;
    /// The same, were it not for the image's holds, excludes and pins.
    [[nodiscard]] Id unhindered_upgrade(Id installed, Upgrade upgrade) const;
    /// Whether the source of a package on offer tells its fixes of security from its other updates.
    [[nodiscard]] bool is_classified(Id id) const;
    /// Those that going to this version would settle.
    [[nodiscard]] Strings advisories(Id id, Upgrade kind) const;

private:
    const PackagePool& pool_;
    bool heeds_pins_ = true;
    std::set<std::string> held_;
    Strings locked_;    // dnf's globs for the versions that held packages may have
    Strings excluded_;  // and for versions that nothing may have
};

[[nodiscard]] bool is_security_suite(const Settings& release);

}  // namespace imagebake
