#include "core/url_text.h"

#include "core/text.h"

namespace imagebake {

std::string without_login(const std::string& address) {
    const auto scheme_end = address.find("://");
    if (scheme_end == std::string::npos) return address;
    auto rest = address.substr(scheme_end + 3);
    const auto authority = rest.substr(0, rest.find('/'));
    auto at = authority.rfind('@');
    // What follows a colon and is no port is the start of a password that has a slash in it.
    const auto halves = authority.starts_with('[') ? std::nullopt : cut(authority, ':');
    if (at == std::string::npos && halves && !parse_number(halves->value)) at = rest.rfind('@');
    if (at != std::string::npos) rest.erase(0, at + 1);
    return address.substr(0, scheme_end + 3) + rest.substr(0, rest.find('?'));
}

}  // namespace imagebake
