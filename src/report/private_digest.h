#pragma once

#include <optional>
#include <string>

namespace imagebake {

/// Tells whether two secrets are the same, and nothing else about them. A plain hash gives a short secret away, so this
/// one is keyed: by IMAGEBAKE_DIFF_KEY, or else by a key that this host has drawn and keeps in its cache.
class PrivateDigests {
public:
    PrivateDigests();

    /// "KEY:DIGEST", of the secret's SHA-256. KEY only tells keys apart.
    [[nodiscard]] std::string of(const std::string& hash) const;

private:
    std::string key_;
};

/// Nothing if the two were made with different keys.
[[nodiscard]] std::optional<bool> same_secret(const std::string& one, const std::string& other);

}  // namespace imagebake
