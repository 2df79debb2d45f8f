#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <vector>

#include "core/error.h"

/// Progress and logs. All of it goes to stderr, and none of it can carry a control code from an image.
namespace imagebake::log {

enum class Level { quiet, normal, verbose };
void set_level(Level level);

void debug(std::string_view text);
void info(std::string_view text);
void warn(const Problem& problem);

/// Has `secret` blanked out in all later logs, and by `redact`.
void hide(std::string secret);
[[nodiscard]] std::string redact(std::string text);

struct Timing {
    std::string step;
    double seconds;
};
[[nodiscard]] std::vector<Timing> timings();

/// A timed step. It prints one line when it ends, and on a terminal a bar while it runs.
class Step {
public:
    explicit Step(std::string_view name);
    Step(const Step&) = delete;
    Step& operator=(const Step&) = delete;
    ~Step();

private:
    std::string name_;
    std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

/// Says how far the current step has come. Until then its bar only shows that time passes.
void progress(std::uint64_t done, std::uint64_t total);

}  // namespace imagebake::log
