#include "support/checkout.h"

namespace imagebake {

std::filesystem::path in_checkout(const std::filesystem::path& name) { return CHECKOUT / name; }

}  // namespace imagebake
