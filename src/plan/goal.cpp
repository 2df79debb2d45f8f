#include "plan/goal.h"

#include "core/json.h"
#include "host/digest.h"

namespace imagebake {

std::string Hook::fingerprint() const {
    return sha256(script.sha256() + Json(environment).dump(-1, ' ', true, Json::error_handler_t::replace));
}

}  // namespace imagebake
