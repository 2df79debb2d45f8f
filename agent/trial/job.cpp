#include "trial/job.h"

#include <fcntl.h>
#include <pty.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <thread>

#include "core/error.h"

namespace imagebake::agent {
namespace {

winsize window_of(TerminalSize size) {
    return {.ws_row = size.rows, .ws_col = size.columns, .ws_xpixel = 0, .ws_ypixel = 0};
}

struct Pipe {
    Fd reader;
    Fd writer;
};

Pipe make_pipe() {
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) throw system_failure("cannot make a pipe");
    return {.reader = Fd(ends[0]), .writer = Fd(ends[1])};
}

/// A program that the command has left running would die if it wrote to a pipe without a reader. A terminal
/// is read without waiting, so it is hung up at once.
void discard_from(Fd pipe) {
    std::thread([source = std::move(pipe)] {
        while (!read_piece(source.get()).empty()) continue;
    }).detach();
}

}  // namespace

void become(Strings arguments) {
    (void)std::signal(SIGPIPE, SIG_DFL);
    std::vector<char*> pointers;
    for (auto& argument : arguments) pointers.push_back(argument.data());
    pointers.push_back(nullptr);
    execvp(pointers[0], pointers.data());
    std::perror(pointers[0]);
    _exit(127);
}

Job::Job(const CommandRequest& request, const Channel& host) : host_(host) {
    if (request.terminal) {
        start_on_terminal(request.arguments, *request.terminal);
    } else {
        start_on_pipes(request.arguments);
    }
    if (pid_ < 0) throw system_failure("cannot start " + request.arguments.at(0));
    fcntl(input_.get(), F_SETFL, O_NONBLOCK);
    host_.send({.kind = Message::Kind::wants_input});
}

void Job::start_on_terminal(const Strings& arguments, TerminalSize size) {
    const auto window = window_of(size);
    int descriptor = -1;
    pid_ = forkpty(&descriptor, nullptr, nullptr, &window);
    if (pid_ == 0) become(arguments);
    const Fd terminal(descriptor);
    input_ = Fd(fcntl(terminal.get(), F_DUPFD_CLOEXEC, 0));
    output_ = Fd(fcntl(terminal.get(), F_DUPFD_CLOEXEC, 0));
}

/// Not on the port itself, which SELinux lets no confined program write to.
void Job::start_on_pipes(const Strings& arguments) {
    auto in = make_pipe();
    auto out = make_pipe();
    pid_ = fork();
    if (pid_ == 0) {
        setsid();
        dup2(in.reader.get(), STDIN_FILENO);
        dup2(out.writer.get(), STDOUT_FILENO);
        dup2(out.writer.get(), STDERR_FILENO);
        become(arguments);
    }
    input_ = std::move(in.writer);
    output_ = std::move(out.reader);
}

void Job::resize(TerminalSize size) const {
    const auto window = window_of(size);
    ioctl(output_.get(), TIOCSWINSZ, &window);
}

void Job::stop() const {
    kill(-pid_, SIGKILL);
    kill(pid_, SIGKILL);  // it may not lead a group yet
}

std::vector<pollfd> Job::awaited() const {
    std::vector<pollfd> all{{.fd = output_.get(), .events = POLLIN, .revents = 0}};
    if (!unread_.empty()) all.push_back({.fd = input_.get(), .events = POLLOUT, .revents = 0});
    return all;
}

void Job::pass_input() {
    if (unread_.empty() || !input_) return;
    const auto written = write(input_.get(), unread_.data(), unread_.size());
    if (written < 0 && errno != EAGAIN) end_input();
    if (written > 0) unread_.erase(0, static_cast<std::size_t>(written));
    if (unread_.empty()) host_.send({.kind = Message::Kind::wants_input});
}

bool Job::pass_output() {
    if (!output_ || !is_readable(output_.get())) return false;
    const auto piece = read_piece(output_.get());
    if (piece.empty()) {
        output_ = Fd();
        return false;
    }
    host_.send({.kind = Message::Kind::output, .body = piece});
    return true;
}

bool Job::go_on() {
    pass_input();
    pass_output();
    int status = 0;
    if (waitpid(pid_, &status, WNOHANG) == 0) return true;
    // Enough for all that a pipe or a terminal holds, and an end even if a program in the background keeps writing.
    constexpr int most_pieces = 32;
    for (int piece = 0; piece < most_pieces && pass_output();) ++piece;
    if (output_) discard_from(std::move(output_));
    const int exit_status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    host_.send({.kind = Message::Kind::ended, .body = std::to_string(exit_status)});
    return false;
}

}  // namespace imagebake::agent
