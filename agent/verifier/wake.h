#pragma once

#include <string>

namespace imagebake::verifier {

/// For the appliance of a bake, which has been resumed from the same state as every other: gives its kernel random
/// numbers of its own, and the time. `nanoseconds` count from 1970.
void wake_appliance(const std::string& seed, const std::string& nanoseconds);

}  // namespace imagebake::verifier
