#pragma once

#include "core/text.h"
#include "host/scratch.h"

namespace imagebake {

/// A fixed appliance made of libguestfs's own parts, our /init, nft and the verifier.
struct LeanAppliance {
    fs::path files;        // they stay as they are for this run
    std::string identity;  // of their content
    fs::path states;       // a directory for what is made of this appliance, which goes when it is built again

    static constexpr std::string_view verifier = "/imagebake-verify";
};

/// It is built on first use, and again when the host's packages have changed or the cache is damaged.
/// `stock` is the directory of libguestfs's own.
[[nodiscard]] LeanAppliance lean_appliance(const fs::path& stock, const Scratch& scratch);

}  // namespace imagebake
