#pragma once

#include <string>

namespace imagebake {

/// A URL without its user, password and query. It is cut as text, since a URL with dnf's variables need not parse.
[[nodiscard]] std::string without_login(const std::string& address);

}  // namespace imagebake
