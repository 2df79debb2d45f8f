#include "verifier/neighbour.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <linux/rtnetlink.h>
#include <net/if.h>
#include <sched.h>
#include <sys/socket.h>

#include "core/error.h"
#include "core/process.h"
#include "system/test_order.h"

namespace imagebake::verifier {
namespace {

Fd current_namespace() { return Fd(open("/proc/self/ns/net", O_RDONLY | O_CLOEXEC)); }

void run_ip(const std::string& arguments) {
    const auto result = run(words("ip " + arguments));
    if (result.status != 0) throw unmet(fmt::format("'ip {}' failed: {}", arguments, last_lines(result.err, 1)));
}

/// `ip` could do this too, but SELinux may keep it from opening the namespace of another process.
void move_link(const char* name, const Fd& network) {
    struct Request {
        nlmsghdr header;
        ifinfomsg link;
        rtattr attribute;
        int network;
    };
    Request request{};
    request.header.nlmsg_len = sizeof request;
    request.header.nlmsg_type = RTM_SETLINK;
    request.header.nlmsg_flags = NLM_F_REQUEST;
    request.link.ifi_index = static_cast<int>(if_nametoindex(name));
    request.attribute = {.rta_len = RTA_LENGTH(sizeof request.network), .rta_type = IFLA_NET_NS_FD};
    request.network = network.get();
    const Fd kernel(socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE));
    if (send(kernel.get(), &request, sizeof request, 0) < 0 || if_nametoindex(name) != 0)
        throw host_failure("cannot move an interface into a network namespace");
}

/// Keeps this process in another network namespace for a while.
class Visit {
public:
    explicit Visit(const Fd& network) : home_(current_namespace()) {
        if (setns(network.get(), CLONE_NEWNET) != 0) throw system_failure("cannot enter a network namespace");
    }
    Visit(const Visit&) = delete;
    Visit& operator=(const Visit&) = delete;
    ~Visit() { setns(home_.get(), CLONE_NEWNET); }

private:
    Fd home_;
};

Fd new_namespace() {
    const Visit way_back(current_namespace());
    if (unshare(CLONE_NEWNET) != 0) throw system_failure("cannot make a network namespace");
    return current_namespace();
}

}  // namespace

Neighbour::Neighbour(const std::string& address) : network_(new_namespace()) {
    run_ip("link add name imagebake0 up type veth peer name imagebake1");
    run_ip(fmt::format("address add {} peer {} dev imagebake0", test_address::node, address));
    move_link("imagebake1", network_);
    const Visit there(network_);
    run_ip("link set imagebake1 up");
    run_ip(fmt::format("address add {} peer {} dev imagebake1", address, test_address::node));
    run_ip(fmt::format("route add {} via {}", test_address::pods, test_address::node));
}

Fd Neighbour::connect(const std::string& address, std::uint16_t port, int patience) const {
    const Visit there(network_);
    return connect_to(address, port, patience);  // a socket stays in the namespace that it was made in
}

}  // namespace imagebake::verifier
