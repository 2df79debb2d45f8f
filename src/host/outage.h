#pragma once

#include <chrono>
#include <functional>

#include "core/error.h"

namespace imagebake {

/// A server's failure that may pass: it is busy or broken, refuses or drops the connection, or has gone silent.
class Outage : public Error {
public:
    explicit Outage(const std::string& message);

    std::chrono::seconds retry_after{0};  // as the server asks
    bool is_stall = false;                // it has taken long to show
};

/// How long a server may stay silent.
inline constexpr std::chrono::seconds stall_limit{30};

/// The one policy for all that is fetched: runs `attempt` again after each `Outage`, with growing pauses, and throws
/// the last one. Any other error passes at once.
void outlast_outages(const std::function<void()>& attempt);

}  // namespace imagebake
