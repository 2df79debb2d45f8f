#include "plan/goal.h"

#include "core/json.h"
#include "host/digest.h"

namespace imagebake {

std::string Hook::fingerprint() const {
    Hasher hasher;
    hasher.add(script.sha256() + Json(environment).dump(-1, ' ', true, Json::error_handler_t::replace));
    for (const auto& input : inputs) {
        // Who may read it depends on the host's umask, and is no change.
        const auto mode = input.mode | ((input.mode & 0100U) == 0 ? 0044U : 0055U);
        for (const auto& fact : {input.path.str(), std::to_string(mode), input.content.sha256(), input.target})
            hasher.add('\0' + fact);
    }
    return hasher.hex();
}

}  // namespace imagebake
