#include "vm/remote_process.h"

namespace imagebake {

RemoteProcess::RemoteProcess(Machine& machine, const CommandRequest& request) : machine_(machine) {
    if (!machine.await_agent(agent_patience)) throw MachineLost("the machine's agent does not answer");
    machine.tell({.kind = Message::Kind::start, .body = request.text()});
}

bool RemoteProcess::poll() {
    if (status_) return true;
    for (const auto& [kind, body] : machine_.listen()) {
        if (kind == Message::Kind::output) output_ += body;
        if (kind == Message::Kind::wants_input) wants_input_ = true;
        if (kind == Message::Kind::ended) status_ = static_cast<int>(parse_number(body).value_or(255));
    }
    return status_.has_value();
}

void RemoteProcess::give(std::string_view piece) {
    wants_input_ = false;
    machine_.tell(
        {.kind = piece.empty() ? Message::Kind::input_end : Message::Kind::input, .body = std::string(piece)});
}

}  // namespace imagebake
