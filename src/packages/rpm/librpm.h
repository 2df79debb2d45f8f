#pragma once

#include "packages/certificate.h"
#include "packages/package.h"

namespace imagebake {

/// Calls `visit` with each librpm header of a copy of rpmdb.sqlite, and returns the armoured keys among them.
Strings read_rpm_database(const fs::path& database, const std::function<void(void* header)>& visit);

/// Checks the signature and every digest. Keys that rpm cannot use are skipped.
[[nodiscard]] SignatureVerdict verify_rpm(const fs::path& file, const Certificates& keys);
/// Checks the digests alone.
[[nodiscard]] SignatureVerdict verify_rpm_digests(const fs::path& file);

/// The OpenPGP signatures of a package, unchecked.
struct RpmSignatures {
    std::vector<Signing> all{};
    Signing header_signing{};
    std::string of_header{};             // as a packet
    std::string header{};                // the bytes that this one signs
    bool header_covers_payload = false;  // by a digest
};
/// None if it cannot be read.
[[nodiscard]] RpmSignatures read_rpm_signatures(const fs::path& file);

}  // namespace imagebake
