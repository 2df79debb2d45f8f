#pragma once

#include <chrono>
#include <optional>

#include "core/error.h"

namespace imagebake {

/// A signal asked us to stop. It is no std::exception, so that ordinary handlers cannot swallow it.
struct Interrupted {
    int signal;
};

/// Makes SIGINT, SIGTERM and SIGHUP set a flag, so that the stack unwinds and cleans up.
void catch_signals();
void set_time_limit(std::chrono::seconds limit);

/// Nothing if there is no limit.
[[nodiscard]] std::optional<std::chrono::seconds> time_left();

[[nodiscard]] bool stop_requested();
/// Throws `Interrupted` after a signal, and `Error` past the time limit.
void stop_if_requested();
/// For a handler that is about to try another way: stops as above, and when the host has no space.
void stop_if_hopeless(const Error& error);

}  // namespace imagebake
