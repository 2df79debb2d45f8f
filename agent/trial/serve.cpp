#include "trial/serve.h"

#include <fcntl.h>
#include <poll.h>

#include <thread>

#include "core/error.h"
#include "trial/job.h"

namespace imagebake::agent {
namespace {

/// By the kernel's own names, so that it needs nothing of udev but the driver.
std::optional<fs::path> find_port() {
    std::error_code ignored;
    for (const auto& port : fs::directory_iterator("/sys/class/virtio-ports", ignored)) {
        if (trim(read_file(port.path() / "name").value_or("")) == agent_port) return "/dev" / port.path().filename();
    }
    return std::nullopt;
}

Channel await_channel() {
    auto device = find_port();
    for (; !device; device = find_port()) std::this_thread::sleep_for(std::chrono::milliseconds(500));
    Fd port(open(device->c_str(), O_RDWR | O_CLOEXEC));
    if (!port) throw system_failure("cannot open " + device->string());
    Fd copy(fcntl(port.get(), F_DUPFD_CLOEXEC, 0));  // a port can be opened only once
    return {std::move(port), std::move(copy)};
}

void obey(const Message& message, Job& job) {
    if (message.kind == Message::Kind::input) job.give(message.body);
    if (message.kind == Message::Kind::input_end) job.end_input();
    if (message.kind == Message::Kind::resize) job.resize(TerminalSize::parse(message.body));
    if (message.kind == Message::Kind::stop) job.stop();
}

}  // namespace

void serve_host() {
    auto channel = await_channel();
    channel.send({.kind = Message::Kind::ready});
    std::optional<Job> job;
    while (true) {
        auto watched = job ? job->awaited() : std::vector<pollfd>();
        watched.push_back({.fd = channel.incoming(), .events = POLLIN, .revents = 0});
        poll(watched.data(), watched.size(), job ? 50 : -1);
        for (const auto& message : channel.receive({})) {
            if (message.kind == Message::Kind::start) job.emplace(CommandRequest::parse(message.body), channel);
            if (job) obey(message, *job);  // else it was for one that has just ended
        }
        if (job && !job->go_on()) job.reset();
    }
}

}  // namespace imagebake::agent
