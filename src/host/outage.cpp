#include "host/outage.h"

#include <fmt/core.h>

#include <algorithm>
#include <thread>

#include "core/interrupt.h"
#include "host/log.h"

namespace imagebake {
namespace {

void pause_for(std::chrono::seconds time) {
    const auto end = std::chrono::steady_clock::now() + time;
    while (std::chrono::steady_clock::now() < end) {
        stop_if_requested();
        std::this_thread::sleep_for(std::chrono::milliseconds(50));
    }
}

}  // namespace

Outage::Outage(const std::string& message)
    : Error(host_failure(message, "the server, or the way to it, is down or busy: try again later, or use a mirror")) {}

void outlast_outages(const std::function<void()>& attempt) {
    constexpr std::chrono::seconds longest_pause(60);
    int attempts_left = 4;
    for (std::chrono::seconds usual_pause(1);; usual_pause *= 2) {
        try {
            attempt();
            return;
        } catch (const Outage& outage) {
            attempts_left -= outage.is_stall ? 2 : 1;
            const auto pause = std::max(usual_pause, outage.retry_after);
            if (attempts_left <= 0 || pause > longest_pause) throw;
            log::info(fmt::format("{}; trying again in {} s", outage.message(), pause.count()));
            pause_for(pause);
        }
    }
}

}  // namespace imagebake
