#pragma once

#include "core/text.h"

namespace imagebake {

// The little of OpenPGP's packets (RFC 9580) that gpgv and librpm do not tell. Nothing here verifies a signature.

/// Each certificate in a key file, armoured or binary, as binary. They are kept apart, so that one which a verifier
/// cannot parse does not spoil the others.
[[nodiscard]] Strings split_keys(std::string_view file);

/// In small hex digits, of a certificate that `split_keys` gave. Empty unless it is of version 4.
[[nodiscard]] std::string fingerprint_of(const std::string& key);

/// By whom and when a signature says that it was made.
struct Signing {
    std::string key_id{};    // the last 16 digits of a fingerprint
    std::uint64_t time = 0;  // since 1970
};
[[nodiscard]] std::optional<Signing> read_signing(std::string_view signature_packet);

/// What a certificate says of its primary key, or of one of its subkeys.
struct KeyLife {
    std::string key_id;
    std::uint64_t expiry = UINT64_MAX;
    bool is_revoked = false;
};
[[nodiscard]] std::vector<KeyLife> read_key_lives(const std::string& certificate);

}  // namespace imagebake
