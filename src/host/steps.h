#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

namespace imagebake {

enum class Unit { bytes, percent, files, packages, packages_unpacked };

struct Timing {
    std::string step;
    double seconds = 0;
};

/// The steps of one run. Each prints its time when it ends, and meanwhile a terminal shows a bar. A log gets its name
/// at the start, and a sign of life now and then.
class Steps {
public:
    void begin(const std::string& name);
    /// Of the innermost step, like `progress`.
    void end(bool was_stopped);
    void progress(std::uint64_t done, std::uint64_t total, Unit unit);
    [[nodiscard]] std::vector<Timing> timings();

private:
    using Clock = std::chrono::steady_clock;
    struct Running {
        std::string name;
        Clock::time_point start = Clock::now();
        Clock::time_point last_mentioned = start;
        std::optional<double> fraction{};
        std::string amount{};  // "3 of 14 packages"
    };

    static void paint_bar(const Running& step);
    static void show_life(Running& step);
    void paint_until(const std::stop_token& stop);

    std::mutex mutex_;
    std::vector<Running> running_;  // the innermost is the last
    std::vector<Timing> timings_;
    std::condition_variable_any wake_;
    std::jthread painter_;  // last, so that it ends first
};

}  // namespace imagebake
