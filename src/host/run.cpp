#include "host/run.h"

namespace imagebake {

std::optional<std::chrono::seconds> Run::time_left() const {
    return deadline_ ? std::optional(deadline_->left()) : std::nullopt;
}

void Run::hide(std::string secret) {
    constexpr std::size_t shortest = 4;  // a shorter one would blank out parts of ordinary words
    const std::scoped_lock lock(secrets_mutex_);
    if (secret.size() >= shortest && !contains(secrets_, secret)) secrets_.push_back(std::move(secret));
}

std::string Run::redact(std::string text) const {
    const std::scoped_lock lock(secrets_mutex_);
    for (const auto& secret : secrets_) text = replace_all(text, secret, "***");
    return text;
}

const Scratch& Run::scratch() {
    const std::scoped_lock lock(scratch_mutex_);
    if (!scratch_) scratch_ = std::make_unique<Scratch>();
    return *scratch_;
}

std::unique_ptr<Scratch> Run::take_scratch() {
    const std::scoped_lock lock(scratch_mutex_);
    return std::move(scratch_);
}

}  // namespace imagebake
