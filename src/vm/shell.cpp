#include "vm/shell.h"

#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include "host/locations.h"
#include "host/log.h"
#include "vm/remote_process.h"

namespace imagebake {
namespace {

constexpr char escape_key = '\x1d';  // Ctrl-]

/// While it lives, the user's terminal passes each key on as it is, Ctrl-C too.
class RawTerminal {
public:
    RawTerminal() {
        if (tcgetattr(STDIN_FILENO, &usual_) != 0) throw system_failure("cannot read the terminal's settings");
        auto raw = usual_;
        cfmakeraw(&raw);
        if (tcsetattr(STDIN_FILENO, TCSANOW, &raw) != 0) throw system_failure("cannot set up the terminal");
    }
    RawTerminal(const RawTerminal&) = delete;
    RawTerminal& operator=(const RawTerminal&) = delete;
    ~RawTerminal() { tcsetattr(STDIN_FILENO, TCSANOW, &usual_); }

private:
    termios usual_{};
};

TerminalSize terminal_size() {
    winsize size{};
    ioctl(STDIN_FILENO, TIOCGWINSZ, &size);
    return {.rows = size.ws_row, .columns = size.ws_col};
}

/// False once the shell has ended, or nobody reads what it prints.
bool pass_output(RemoteProcess& shell) {
    const bool has_ended = shell.poll();
    return write_whole(STDOUT_FILENO, shell.take_output()) && !has_ended;
}

void attend_by_terminal(Machine& machine) {
    auto size = terminal_size();
    RemoteProcess shell(machine, {.arguments = {"env", "HOME=/root", "TERM=" + environment("TERM"), "bash", "--login"},
                                  .terminal = size});
    log::info("a root shell in the throwaway machine; 'exit' or Ctrl-] ends both");
    const RawTerminal terminal;
    std::string typed;
    while (pass_output(shell)) {
        if (const auto now = terminal_size(); now != size) shell.resize(size = now);
        // Keys are read even while the machine takes none, or the escape key would not be seen.
        if (is_readable(STDIN_FILENO)) {
            const auto keys = read_piece(STDIN_FILENO);
            if (keys.empty() || contains(keys, escape_key)) return;
            typed += keys;
        }
        if (shell.wants_input() && !typed.empty()) {
            shell.give(typed.substr(0, Message::longest_body));
            typed.erase(0, Message::longest_body);
        }
    }
}

void attend_by_pipes(Machine& machine) {
    RemoteProcess shell(machine, {.arguments = {"env", "HOME=/root", "bash"}});
    while (pass_output(shell)) {
        if (shell.wants_input() && is_readable(STDIN_FILENO)) shell.give(read_piece(STDIN_FILENO));
    }
}

}  // namespace

void attend_shell(Machine& machine) {
    if (isatty(STDIN_FILENO) == 1) {
        attend_by_terminal(machine);
    } else {
        attend_by_pipes(machine);
    }
}

}  // namespace imagebake
