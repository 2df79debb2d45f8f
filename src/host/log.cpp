#include "host/log.h"

#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>
#include <unistd.h>

#include <condition_variable>
#include <mutex>
#include <thread>

#include "core/text.h"

namespace imagebake::log {
namespace {

using Clock = std::chrono::steady_clock;

double seconds_since(Clock::time_point start) { return std::chrono::duration<double>(Clock::now() - start).count(); }

struct Console {
    std::mutex mutex;
    std::shared_ptr<spdlog::logger> logger = spdlog::stderr_logger_st("imagebake");
    Strings secrets;
    std::vector<Timing> timings;

    std::string step;
    Clock::time_point step_start;
    double fraction = -1;
    bool bar_shown = false;
    std::condition_variable_any wake;
    std::jthread painter;

    Console() { logger->set_pattern("%v"); }

    void erase_bar() {
        if (std::exchange(bar_shown, false)) (void)std::fputs("\r\033[K", stderr);
    }

    void paint_bar() {
        constexpr int width = 20;
        const double elapsed = seconds_since(step_start);
        if (step.empty() || elapsed < 0.5) return;
        std::string bar(width, ' ');
        if (fraction >= 0) {
            std::fill_n(bar.begin(), static_cast<int>(std::min(fraction, 1.0) * width), '#');
        } else {
            const int swing = static_cast<int>(elapsed * 8) % (2 * (width - 3));
            bar.replace(static_cast<std::size_t>(std::abs(swing - (width - 3))), 3, "###");
        }
        (void)std::fputs(fmt::format("\r{:6.1f}s  [{}] {:.44}\033[K", elapsed, bar, step).c_str(), stderr);
        bar_shown = true;
    }

    void paint_until(const std::stop_token& stop) {
        std::unique_lock lock(mutex);
        while (!wake.wait_for(lock, stop, std::chrono::milliseconds(120), [&] { return stop.stop_requested(); }))
            paint_bar();
    }
};

Console& console() {
    static Console instance;
    return instance;
}

void write(spdlog::level::level_enum level, std::string_view text) {
    const auto line = printable(redact(std::string(text)));
    const std::scoped_lock lock(console().mutex);
    if (!console().logger->should_log(level)) return;
    console().erase_bar();
    console().logger->log(level, line);
}

}  // namespace

void set_level(Level level) {
    using spdlog::level::level_enum;
    switch (level) {
        case Level::quiet: console().logger->set_level(level_enum::warn); break;
        case Level::normal: console().logger->set_level(level_enum::info); break;
        case Level::verbose: console().logger->set_level(level_enum::debug); break;
    }
    const char* terminal = getenv("TERM");
    if (level != Level::quiet && isatty(STDERR_FILENO) == 1 && terminal != nullptr &&
        std::string_view(terminal) != "dumb") {
        console().painter =
            std::jthread([&state = console()](const std::stop_token& stop) { state.paint_until(stop); });
    }
}

void debug(std::string_view text) { write(spdlog::level::debug, "         . " + std::string(text)); }
void info(std::string_view text) { write(spdlog::level::info, "         " + std::string(text)); }
void warn(const Problem& problem) { write(spdlog::level::warn, trim(describe(problem, "warning"))); }

void hide(std::string secret) {
    const std::scoped_lock lock(console().mutex);
    if (secret.size() >= 4) console().secrets.push_back(std::move(secret));
}

std::string redact(std::string text) {
    const std::scoped_lock lock(console().mutex);
    for (const auto& secret : console().secrets) text = replace_all(text, secret, "***");
    return text;
}

std::vector<Timing> timings() {
    const std::scoped_lock lock(console().mutex);
    return console().timings;
}

Step::Step(std::string_view name) : name_(printable(name)) {
    const std::scoped_lock lock(console().mutex);
    console().step = name_;
    console().step_start = start_;
    console().fraction = -1;
}

Step::~Step() {
    const double elapsed = seconds_since(start_);
    {
        const std::scoped_lock lock(console().mutex);
        console().step.clear();
        console().erase_bar();
        console().timings.push_back({name_, elapsed});
    }
    write(spdlog::level::info,
          fmt::format("{:6.1f}s  {}{}", elapsed, name_, std::uncaught_exceptions() > 0 ? ": stopped" : ""));
}

void progress(std::uint64_t done, std::uint64_t total) {
    const std::scoped_lock lock(console().mutex);
    console().fraction = total == 0 ? -1 : static_cast<double>(done) / static_cast<double>(total);
}

}  // namespace imagebake::log
