#pragma once

#include "core/json.h"
#include "core/text.h"
#include "core/why.h"

namespace imagebake {

/// One of the user's repositories, as a manifest keeps it.
struct RecordedRepository {
    std::string url;
    Origin from{};
    std::string suite{};
    Strings components{};
    Strings keys{};          // OpenPGP certificates, in base64
    std::string key_url{};   // of a key that is fetched anew,
    Strings fingerprints{};  // and is trusted for these
    bool signed_metadata = false;
    bool fallback = false;
    std::string only_on{};
};

/// The user's sources, as a manifest keeps them for later bakes. It holds no credential and no path of the host.
struct SourceRecord {
    struct Mirrors {
        std::string kubernetes{};
        std::string containerd{};
    };

    std::vector<RecordedRepository> repositories{};
    Mirrors mirrors{};
    Strings fingerprints{};  // of the mirrors' own keys

    /// Throws bad input, or a JSON exception.
    static SourceRecord from_manifest(const Json& document);
    /// Empty if there is nothing to record.
    [[nodiscard]] Json document() const;
};

[[nodiscard]] bool is_remote(const std::string& url);

}  // namespace imagebake
