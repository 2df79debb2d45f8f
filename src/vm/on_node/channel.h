#pragma once

#include <chrono>

#include "core/host_file.h"
#include "core/text.h"

namespace imagebake {

/// The name of the virtio port on which a machine's agent takes commands.
inline constexpr std::string_view agent_port = "imagebake.trial";
/// Where a machine has its agent. No image holds it.
inline constexpr std::string_view agent_path = "/usr/sbin/imagebake-trial";

/// What a host and an agent say to each other. One command runs at a time.
struct Message {
    enum class Kind : char {
        // From the host.
        start = 's',      // with a `CommandRequest`
        input = 'i',      // one piece for each `wants_input`, so that a `stop` never waits behind unread input
        input_end = 'e',  // closes the command's standard input
        resize = 'z',     // with a `TerminalSize`
        stop = 'k',       // kills the command's process group
        // From the agent.
        ready = 'R',
        wants_input = 'W',
        output = 'O',  // standard output and standard error alike
        ended = 'E',   // with the exit status, in decimal
    };
    static constexpr std::size_t longest_body = 32 * kib;

    Kind kind;
    std::string body{};
};

struct TerminalSize {
    std::uint16_t rows = 0;
    std::uint16_t columns = 0;

    [[nodiscard]] std::string text() const;
    static TerminalSize parse(std::string_view text);
    bool operator==(const TerminalSize&) const = default;
};

struct CommandRequest {
    Strings arguments;
    std::optional<TerminalSize> terminal{};  // without one it runs between two pipes

    [[nodiscard]] std::string text() const;
    static CommandRequest parse(std::string_view text);
};

/// Whether the descriptor has data, or has ended, within that time.
[[nodiscard]] bool is_readable(int descriptor, std::chrono::milliseconds patience = {});
/// At most the body of one message. Empty at the end of the stream.
[[nodiscard]] std::string read_piece(int descriptor);
/// Waits as long as the reader takes. False if there is no reader any more.
[[nodiscard]] bool write_whole(int descriptor, std::string_view data);

/// Either end of a stream of messages.
class Channel {
public:
    Channel(Fd from, Fd to) : from_(std::move(from)), to_(std::move(to)) {}

    void send(const Message& message) const;
    /// The messages that have arrived whole. Throws if the other end sends something else.
    [[nodiscard]] std::vector<Message> receive(std::chrono::milliseconds patience);
    /// For waiting on it beside others.
    [[nodiscard]] int incoming() const { return from_.get(); }

private:
    Fd from_;
    Fd to_;
    std::string unfinished_;
};

}  // namespace imagebake
