#include "verifier/settle.h"

#include <unistd.h>

#include <thread>

#include "core/process.h"

namespace imagebake::verifier {
namespace {

using std::chrono::seconds;

/// The time that all processors together have been idle, in hundredths of a second.
std::uint64_t idle_time() {
    const auto fields = words(read_file("/proc/uptime").value_or(""));
    return fields.size() < 2 ? 0 : parse_number(replace_all(fields[1], ".", "")).value_or(0);
}

/// A service such as tuned counts as started before it has changed anything.
void wait_for_quiet_second() {
    constexpr int most_seconds = 30;
    constexpr std::uint64_t half_a_processor = 50;
    const auto all_idle = 100 * static_cast<std::uint64_t>(sysconf(_SC_NPROCESSORS_ONLN));
    for (int second = 0; second < most_seconds; ++second) {
        const auto before = idle_time();
        std::this_thread::sleep_for(seconds(1));
        if (idle_time() - before + half_a_processor >= all_idle) return;
    }
}

}  // namespace

void wait_for_boot_to_settle() {
    // Without a network, a boot may wait for one for minutes.
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes(3);
    Process waiter({"systemctl", "is-system-running", "--wait"});
    while (!waiter.poll(seconds(1))) {
        if (std::chrono::steady_clock::now() > deadline) break;
    }
    wait_for_quiet_second();
}

}  // namespace imagebake::verifier
