#pragma once

#include "host/scratch.h"
#include "packages/certificate.h"

namespace imagebake {

/// The keys that may have signed something.
struct Keyring {
    Certificates keys{};  // one may be there in several editions
    Strings pinned{};     // fingerprints of those whose signatures outlive their expiry
};

/// What the keyring says of the key that made a signature.
struct KeyStanding {
    std::string objection{};   // it is revoked, or had expired before it signed; else empty
    bool has_expired = false;  // by now, in one of its editions
    bool is_pinned = false;
};
[[nodiscard]] KeyStanding standing_of(const Keyring& keyring, const Signing& signing);

/// Checks a signature with gpgv, and returns the signed text. With no `data` the signature is a clear-signed file.
/// Throws unless one of the keys made a good signature, and none is bad.
[[nodiscard]] std::string verify_signed(const Scratch& scratch, const Keyring& keyring, const std::string& signature,
                                        const std::optional<std::string>& data);

}  // namespace imagebake
