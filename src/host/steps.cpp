#include "host/steps.h"

#include <fmt/core.h>

#include "core/text.h"
#include "host/log.h"

namespace imagebake {
namespace {

double seconds_since(std::chrono::steady_clock::time_point start) {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

std::string amount_text(std::uint64_t done, std::uint64_t total, Unit unit) {
    switch (unit) {
        case Unit::percent: return fmt::format("{}%", done);
        case Unit::files: return fmt::format("{} of {}", done, count_of(total, "file"));
        case Unit::packages: return fmt::format("{} of {}", done, count_of(total, "package"));
        case Unit::packages_unpacked: return fmt::format("{} of {} unpacked", done, count_of(total, "package"));
        case Unit::bytes: break;
    }
    return human_size(done) + (total == 0 ? "" : " of " + human_size(total));
}

std::string bar_of(std::optional<double> fraction, double elapsed) {
    constexpr int width = 20;
    std::string bar(width, ' ');
    if (fraction) {
        std::fill_n(bar.begin(), static_cast<int>(*fraction * width), '#');
    } else {
        const int swing = static_cast<int>(elapsed * 8) % (2 * (width - 3));
        bar.replace(static_cast<std::size_t>(std::abs(swing - (width - 3))), 3, "###");
    }
    return bar;
}

}  // namespace

void Steps::begin(const std::string& name) {
    if (!log::is_terminal()) log::step("...", name);
    const std::scoped_lock lock(mutex_);
    running_.push_back({.name = name});
    if (!painter_.joinable() && !log::is_quiet())
        painter_ = std::jthread([this](const std::stop_token& stop) { paint_until(stop); });
}

void Steps::end(bool was_stopped) {
    const std::scoped_lock lock(mutex_);
    const Timing timing{.step = running_.back().name, .seconds = seconds_since(running_.back().start)};
    running_.pop_back();
    timings_.push_back(timing);
    log::step(fmt::format("{:.1f}s", timing.seconds), timing.step + (was_stopped ? ": stopped" : ""));
}

void Steps::progress(std::uint64_t done, std::uint64_t total, Unit unit) {
    const std::scoped_lock lock(mutex_);
    if (running_.empty()) return;
    auto& step = running_.back();
    if (total != 0) done = std::min(done, total);
    step.amount = amount_text(done, total, unit);
    step.fraction = total == 0 ? std::nullopt : std::optional(static_cast<double>(done) / static_cast<double>(total));
}

std::vector<Timing> Steps::timings() {
    const std::scoped_lock lock(mutex_);
    return timings_;
}

void Steps::paint_bar(const Running& step) {
    const double elapsed = seconds_since(step.start);
    if (elapsed < 0.5) return;
    // A line that wraps could not be painted over. The name gives way to the amount.
    const auto head = fmt::format("{:6.1f}s  [{}] ", elapsed, bar_of(step.fraction, elapsed));
    const auto tail = step.amount.empty() ? "" : ": " + step.amount;
    const int columns = log::terminal_width() - 1;
    const int room = std::max(columns - static_cast<int>(head.size() + tail.size()), 0);
    const auto line = fmt::format("{}{:.{}}{}", head, step.name, room, tail);
    log::show_status(fmt::format("{:.{}}", line, columns));
}

/// Some CI systems end a job that has long been silent.
void Steps::show_life(Running& step) {
    constexpr int silence = 30;
    if (seconds_since(step.last_mentioned) < silence) return;
    step.last_mentioned = Clock::now();
    log::step("...", fmt::format("{}: {:.0f} s so far{}", step.name, seconds_since(step.start),
                                 step.amount.empty() ? "" : ", " + step.amount));
}

void Steps::paint_until(const std::stop_token& stop) {
    const bool has_bar = log::is_terminal();
    std::unique_lock lock(mutex_);
    while (!wake_.wait_for(lock, stop, std::chrono::milliseconds(120), [&] { return stop.stop_requested(); })) {
        if (running_.empty()) continue;
        if (has_bar) {
            paint_bar(running_.back());
        } else {
            show_life(running_.back());
        }
    }
}

}  // namespace imagebake
