#include "verifier/ready.h"

#include <fmt/core.h>

#include "core/layout.h"
#include "core/tcp.h"
#include "system/firewall_state.h"

namespace imagebake::verifier {
namespace {

constexpr std::uint16_t health_port = 9879;

bool agent_is_healthy() {
    const auto answers_at = [](const char* address) {
        return http_get(connect_to(address, health_port, 1), "/healthz", "brief: true\r\n").has_value();
    };
    return answers_at("127.0.0.1") || answers_at("::1");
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
