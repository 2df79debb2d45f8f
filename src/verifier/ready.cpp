#include "verifier/ready.h"

#include <fmt/core.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/time.h>

#include <array>
#include <cstring>

#include "core/layout.h"
#include "verifier/firewall.h"

namespace imagebake::verifier {
namespace {

constexpr std::uint16_t health_port = 9879;

template <typename Address>
bool answers_healthy(int family, const Address& address) {
    const Fd link(socket(family, SOCK_STREAM | SOCK_CLOEXEC, 0));
    const timeval patience{1, 0};
    for (const int option : {SO_RCVTIMEO, SO_SNDTIMEO})
        setsockopt(link.get(), SOL_SOCKET, option, &patience, sizeof patience);
    constexpr std::string_view request = "GET /healthz HTTP/1.0\r\nHost: localhost\r\nbrief: true\r\n\r\n";
    std::array<char, 12> status{};  // "HTTP/1.1 200"
    return connect(link.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0 &&
           send(link.get(), request.data(), request.size(), MSG_NOSIGNAL) > 0 &&
           recv(link.get(), status.data(), status.size(), MSG_WAITALL) > 0 &&
           std::string_view(status.data(), status.size()).ends_with(" 200");
}

bool agent_is_healthy() {
    return answers_healthy(AF_INET, sockaddr_in{.sin_family = AF_INET,
                                                .sin_port = htons(health_port),
                                                .sin_addr = {htonl(INADDR_LOOPBACK)},
                                                .sin_zero = {}}) ||
           answers_healthy(AF_INET6, sockaddr_in6{.sin6_family = AF_INET6,
                                                  .sin6_port = htons(health_port),
                                                  .sin6_flowinfo = 0,
                                                  .sin6_addr = in6addr_loopback,
                                                  .sin6_scope_id = 0});
}

/// The inodes of the agent's listening sockets. They give away a restart between two calls.
std::string agent_identity() {
    std::string inodes = "sockets";
    for (const auto* table : {"/proc/net/tcp", "/proc/net/tcp6"}) {
        for (const auto& line : lines(read_file(table).value_or(""))) {
            const auto fields = words(line);
            if (fields.size() > 9 && fields[1].ends_with(fmt::format(":{:04X}", health_port)) && fields[3] == "0A")
                inodes += "," + fields[9];
        }
    }
    return inodes;
}

}  // namespace

std::string why_cilium_is_not_ready(const GuestReader& root, int settle_seconds, bool expect_cilium) {
    const auto configurations = root.list("/etc/cni/net.d"_guest);
    const bool installed = root.stat("/opt/cni/bin/cilium-cni"_guest) ||
                           std::any_of(configurations.begin(), configurations.end(),
                                       [](const auto& file) { return has(file.name(), "cilium"); });
    if (!installed && !expect_cilium) return {};

    const auto lock = lock_state();
    const auto memo = fs::path(layout::state) / "cilium-healthy";
    if (!agent_is_healthy()) {
        fs::remove(memo);
        return "Cilium's agent is not healthy yet";
    }
    const auto now = parse_number(split(read_file("/proc/uptime").value_or(""), '.').front()).value_or(0);
    const auto identity = agent_identity();
    const auto noted = cut(read_file(memo).value_or(""), ' ');
    const auto since = noted && noted->key == identity ? parse_number(noted->value).value_or(now) : now;
    write_file(memo, fmt::format("{} {}\n", identity, since));
    if (now - since >= static_cast<std::uint64_t>(settle_seconds)) return {};
    return fmt::format("Cilium's agent has been healthy for {} s of {} s", now - since, settle_seconds);
}

}  // namespace imagebake::verifier
