#include "core/interrupt.h"

#include <atomic>
#include <csignal>

namespace imagebake {
namespace {

std::atomic<int> received_signal{0};
std::atomic<std::chrono::steady_clock::time_point> time_limit{std::chrono::steady_clock::time_point::max()};

}  // namespace

void catch_signals() {
    struct sigaction action {};
    action.sa_handler = [](int signal) { received_signal = signal; };
    action.sa_flags = SA_RESTART;
    for (const int signal : {SIGINT, SIGTERM, SIGHUP}) sigaction(signal, &action, nullptr);
    action.sa_handler = SIG_IGN;
    for (const int signal : {SIGPIPE, SIGXFSZ}) sigaction(signal, &action, nullptr);
}

void set_time_limit(std::chrono::seconds limit) { time_limit = std::chrono::steady_clock::now() + limit; }

std::optional<std::chrono::seconds> time_left() {
    if (time_limit.load() == std::chrono::steady_clock::time_point::max()) return std::nullopt;
    return std::chrono::duration_cast<std::chrono::seconds>(time_limit.load() - std::chrono::steady_clock::now());
}

bool stop_requested() { return received_signal != 0 || std::chrono::steady_clock::now() > time_limit.load(); }

void stop_if_requested() {
    if (received_signal != 0) throw Interrupted{received_signal};
    if (stop_requested()) throw host_failure("the time limit has passed", "allow more with --timeout");
}

void stop_if_hopeless(const Error& error) {
    stop_if_requested();
    if (error.kind() == ErrorKind::no_space) throw Error(error);
}

}  // namespace imagebake
