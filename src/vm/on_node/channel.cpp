#include "vm/on_node/channel.h"

#include <fmt/core.h>
#include <poll.h>
#include <unistd.h>

#include <cerrno>

#include "core/error.h"
#include "core/interrupt.h"
#include "core/json.h"

namespace imagebake {
namespace {

/// A message starts with its kind, and the length of its body in four hexadecimal digits.
constexpr std::size_t header_size = 5;

}  // namespace

std::string TerminalSize::text() const { return Json::array({rows, columns}).dump(); }

TerminalSize TerminalSize::parse(std::string_view text) {
    const auto size = parse_json(text);
    return {.rows = size.at(0), .columns = size.at(1)};
}

std::string CommandRequest::text() const {
    // Not JSON, which takes only UTF-8. An argument may hold any byte but NUL.
    auto fields = terminal ? terminal->text() : "";
    for (const auto& argument : arguments) fields += '\0' + argument;
    return fields;
}

CommandRequest CommandRequest::parse(std::string_view text) {
    const auto fields = split(text, '\0');
    CommandRequest request{.arguments = {fields.begin() + 1, fields.end()}};
    if (!fields.front().empty()) request.terminal = TerminalSize::parse(fields.front());
    return request;
}

bool is_readable(int descriptor, std::chrono::milliseconds patience) {
    pollfd watched{.fd = descriptor, .events = POLLIN, .revents = 0};
    return poll(&watched, 1, static_cast<int>(patience.count())) > 0;
}

std::string read_piece(int descriptor) {
    std::string piece(Message::longest_body, '\0');
    piece.resize(static_cast<std::size_t>(std::max<ssize_t>(read(descriptor, piece.data(), piece.size()), 0)));
    return piece;
}

bool write_whole(int descriptor, std::string_view data) {
    while (!data.empty()) {
        stop_if_requested();
        pollfd watched{.fd = descriptor, .events = POLLOUT, .revents = 0};
        if (poll(&watched, 1, 100) <= 0) continue;
        // A pipe that has any room takes this much without blocking, so a signal is noticed.
        const auto written = write(descriptor, data.data(), std::min<std::size_t>(data.size(), 4 * kib));
        if (written < 0 && errno != EAGAIN) return false;
        if (written > 0) data.remove_prefix(static_cast<std::size_t>(written));
    }
    return true;
}

void Channel::send(const Message& message) const {
    const auto& [kind, body] = message;
    if (body.size() > Message::longest_body)
        throw bad_input("a command for a machine is longer than " + human_size(Message::longest_body));
    if (!write_whole(to_.get(), fmt::format("{}{:04x}{}", static_cast<char>(kind), body.size(), body)))
        throw system_failure("cannot write to the command channel");
}

std::vector<Message> Channel::receive(std::chrono::milliseconds patience) {
    if (is_readable(from_.get(), patience)) unfinished_ += read_piece(from_.get());
    std::vector<Message> messages;
    while (unfinished_.size() >= header_size) {
        const auto size = parse_number(unfinished_.substr(1, header_size - 1), 16);
        if (!size || *size > Message::longest_body) throw unmet("the command channel is garbled");
        if (unfinished_.size() < header_size + *size) break;
        messages.push_back(
            {.kind = static_cast<Message::Kind>(unfinished_[0]), .body = unfinished_.substr(header_size, *size)});
        unfinished_.erase(0, header_size + *size);
    }
    return messages;
}

}  // namespace imagebake
