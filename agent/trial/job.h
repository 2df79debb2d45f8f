#pragma once

#include <poll.h>
#include <sys/types.h>

#include "vm/on_node/channel.h"

namespace imagebake::agent {

/// Replaces this process by that program, or ends it with status 127.
[[noreturn]] void become(Strings arguments);

/// A command of the host's, in a session of its own. It tells the host what it prints, and how it ends.
class Job {
public:
    Job(const CommandRequest& request, const Channel& host);

    void give(const std::string& piece) { unread_ += piece; }
    void end_input() { input_ = Fd(); }
    void resize(TerminalSize size) const;
    void stop() const;

    /// What is worth waiting for before the next `go_on`.
    [[nodiscard]] std::vector<pollfd> awaited() const;
    /// Passes on input and output without waiting. False once it has ended.
    bool go_on();

private:
    void start_on_terminal(const Strings& arguments, TerminalSize size);
    void start_on_pipes(const Strings& arguments);
    void pass_input();
    /// Whether there was any.
    bool pass_output();

    const Channel& host_;
    pid_t pid_ = -1;
    Fd input_;
    Fd output_;
    std::string unread_;
};

}  // namespace imagebake::agent
