#pragma once

#include "vm/machine.h"

namespace imagebake {

/// How long an agent may take to answer. An emulated machine on a busy host is slow.
inline constexpr std::chrono::seconds agent_patience(60);

/// A program that runs as root in a machine. It must have ended before that machine is given another.
class RemoteProcess {
public:
    RemoteProcess(Machine& machine, const CommandRequest& request);

    /// Collects output for a moment. True once the program has ended.
    bool poll();
    [[nodiscard]] std::string take_output() { return std::exchange(output_, {}); }
    /// 128 + the signal, if one ended it.
    [[nodiscard]] int status() const { return status_.value(); }

    /// Whether it has taken all that it was given.
    [[nodiscard]] bool wants_input() const { return wants_input_; }
    /// At most the body of one message. An empty piece ends the input.
    void give(std::string_view piece);
    void resize(TerminalSize size) { machine_.tell({.kind = Message::Kind::resize, .body = size.text()}); }
    /// Asks for it to be killed. `poll` tells when it has been.
    void stop() { machine_.tell({.kind = Message::Kind::stop}); }

private:
    Machine& machine_;
    std::string output_;
    bool wants_input_ = false;
    std::optional<int> status_;
};

}  // namespace imagebake
