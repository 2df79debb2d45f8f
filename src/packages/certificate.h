#pragma once

#include <cstdint>

#include "core/text.h"

namespace imagebake {

// Reads OpenPGP's files. This is the librnp adapter. It vouches for no data: gpgv and librpm do that.

/// What a certificate says of its primary key, or of one of its subkeys.
struct KeyLife {
    std::string key_id;                 // 16 small hex digits
    std::uint64_t expiry = UINT64_MAX;  // since 1970
    bool is_revoked = false;
};

/// By whom and when a signature says that it was made.
struct Signing {
    std::string key_id{};
    std::uint64_t time = 0;  // since 1970
};

/// An OpenPGP public key with its subkeys.
struct Certificate {
    std::string packets;      // binary
    std::string fingerprint;  // in small hex digits
    std::vector<KeyLife> lives;
};
using Certificates = std::vector<Certificate>;

/// Those in a key file, armoured or binary. One that cannot be parsed is left out, and does not spoil the others.
[[nodiscard]] Certificates read_certificates(std::string_view file);
/// Whether it is a file of public keys, even if none of them can be parsed.
[[nodiscard]] bool is_key_file(std::string_view file);

/// The text of a clear-signed file, whoever has signed it. Throws if it is no such file.
[[nodiscard]] std::string unverified_text(std::string_view clear_signed);

}  // namespace imagebake
