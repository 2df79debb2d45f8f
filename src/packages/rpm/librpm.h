#pragma once

#include "packages/package.h"

namespace imagebake {

/// Calls `visit` with each librpm header of a copy of rpmdb.sqlite, and returns the armoured keys among them.
Strings read_rpm_database(const fs::path& database, const std::function<void(void* header)>& visit);

/// Checks the signature and every digest. Keys are binary OpenPGP certificates; those that rpm cannot use are skipped.
[[nodiscard]] SignatureVerdict verify_rpm(const fs::path& file, const Strings& keys);

}  // namespace imagebake
