#pragma once

#include "profile/profile.h"

namespace imagebake {

/// The servers that the shipped profiles name. They are nobody's own, whoever lists them.
struct VendorSites {
    KubernetesSites makers{};
    Strings hosts{};

    /// `profiles` is the directory of the shipped ones.
    static VendorSites read(const fs::path& profiles);
    [[nodiscard]] bool serve(const std::string& url) const;
};

}  // namespace imagebake
