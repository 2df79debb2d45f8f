#include "system/old_nft.h"

#include <arpa/inet.h>
#include <fmt/core.h>
#include <linux/netfilter.h>
#include <linux/netfilter/nf_tables.h>
#include <linux/netfilter/nfnetlink.h>
#include <linux/netlink.h>
#include <sys/socket.h>

#include <cstring>
#include <map>

#include "core/error.h"
#include "core/host_file.h"

namespace imagebake {
namespace {

using Attributes = std::map<unsigned, std::string>;

/// Zero if there are too few bytes.
template <typename Value>
Value bytes_as(std::string_view bytes) {
    Value value{};
    if (bytes.size() >= sizeof value) std::memcpy(&value, bytes.data(), sizeof value);
    return value;
}

/// Takes a netlink message or attribute, and its padding, off the front. Returns what follows its header.
std::string_view take_payload(std::string_view& data, std::size_t header, std::size_t length) {
    const auto whole = data.substr(0, std::max(length, header));
    data.remove_prefix(std::min<std::size_t>(NLMSG_ALIGN(whole.size()), data.size()));
    return whole.substr(std::min(header, whole.size()));
}

Attributes netlink_attributes(std::string_view data) {
    Attributes attributes;
    while (!data.empty()) {
        const auto header = bytes_as<nlattr>(data);
        attributes[header.nla_type] = take_payload(data, sizeof header, header.nla_len);
    }
    return attributes;
}

/// User data is a byte of type, a byte of length and the value, again and again.
Attributes user_attributes(std::string_view data) {
    Attributes attributes;
    while (data.size() >= 2) {
        const auto value = data.substr(2, static_cast<unsigned char>(data[1]));
        attributes[static_cast<unsigned char>(data[0])] = value;
        data.remove_prefix(2 + value.size());
    }
    return attributes;
}

bool is_bare_value(std::string_view expression) {
    // The numbers are those of nft's own enum expr_types.
    constexpr std::uint32_t value = 4;
    constexpr std::uint32_t concatenation = 13;
    auto fields = user_attributes(expression);
    const auto kind = bytes_as<std::uint32_t>(fields[0]);
    const auto parts = kind == concatenation ? user_attributes(fields[1]) : Attributes();
    return kind == value ||
           std::any_of(parts.begin(), parts.end(), [](const auto& part) { return is_bare_value(part.second); });
}

std::string family_name(std::uint8_t family) {
    switch (family) {
        case NFPROTO_IPV4: return "ip";
        case NFPROTO_IPV6: return "ip6";
        case NFPROTO_ARP: return "arp";
        case NFPROTO_BRIDGE: return "bridge";
        case NFPROTO_NETDEV: return "netdev";
        default: return "inet";
    }
}

/// The payload of one message for each set.
Strings dump_sets() {
    struct Query {
        nlmsghdr header;
        nfgenmsg family;
    };
    Query query{};
    query.header.nlmsg_len = sizeof query;
    query.header.nlmsg_type = NFNL_SUBSYS_NFTABLES << 8U | NFT_MSG_GETSET;
    query.header.nlmsg_flags = NLM_F_REQUEST | NLM_F_DUMP;
    const std::string action = "cannot ask the kernel for its nftables sets";
    const Fd link(socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_NETFILTER));
    if (!link || send(link.get(), &query, sizeof query, 0) < 0) throw system_failure(action);

    Strings sets;
    for (std::string buffer(64 * kib, '\0');;) {
        const auto size = recv(link.get(), buffer.data(), buffer.size(), 0);
        if (size <= 0) throw system_failure(action);
        for (std::string_view data(buffer.data(), static_cast<std::size_t>(size)); !data.empty();) {
            const auto header = bytes_as<nlmsghdr>(data);
            const auto payload = take_payload(data, sizeof header, header.nlmsg_len);
            if (header.nlmsg_type == NLMSG_DONE) return sets;
            if (header.nlmsg_type == NLMSG_ERROR) {
                errno = -bytes_as<int>(payload);
                throw system_failure(action);
            }
            sets.emplace_back(payload);
        }
    }
}

/// Nothing for a type that no expression of ours stands for.
std::optional<std::string> expression_for(const std::string& type) {
    static const std::map<std::string, std::string> expressions{
        {"ipv4_addr", "ip saddr"},    {"ipv6_addr", "ip6 saddr"},     {"inet_proto", "meta l4proto"},
        {"inet_service", "th dport"}, {"ether_addr", "ether saddr"},  {"ifname", "iifname"},
        {"iface_index", "iif"},       {"mark", "meta mark"},          {"ct_state", "ct state"},
        {"icmp_type", "icmp type"},   {"icmpv6_type", "icmpv6 type"}, {"verdict", "verdict"}};
    if (type == "." || type == ":") return type;
    const auto found = expressions.find(type);
    return found == expressions.end() ? std::nullopt : std::optional(found->second);
}

std::string line_by_typeof(const std::string& line) {
    const auto fields = words(line);
    if (fields.size() < 2 || fields[0] != "type") return line;
    std::string declaration = "typeof";
    for (auto field = fields.begin() + 1; field != fields.end(); ++field) {
        const auto expression = expression_for(*field);
        if (!expression) return line;
        declaration += " " + *expression;
    }
    return declaration;
}

}  // namespace

std::string KernelSet::describe() const {
    return fmt::format("{} of table {}", is_in_rule ? "a map inside a rule" : "set " + name, table);
}

bool crashes_old_nft(std::string_view user_data) {
    // libnftnl's NFTNL_UDATA_SET_KEY_TYPEOF and NFTNL_UDATA_SET_DATA_TYPEOF.
    constexpr unsigned key = 3;
    constexpr unsigned data = 4;
    auto notes = user_attributes(user_data);
    return is_bare_value(notes[key]) || is_bare_value(notes[data]);
}

std::vector<KernelSet> sets_that_crash_old_nft() {
    const auto text_of = [](const std::string& attribute) { return attribute.substr(0, attribute.find('\0')); };
    std::vector<KernelSet> found;
    for (const auto& message : dump_sets()) {
        auto set = netlink_attributes(std::string_view(message).substr(sizeof(nfgenmsg)));
        if (!crashes_old_nft(set[NFTA_SET_USERDATA])) continue;
        found.push_back(
            {.table = family_name(bytes_as<nfgenmsg>(message).nfgen_family) + " " + text_of(set[NFTA_SET_TABLE]),
             .name = text_of(set[NFTA_SET_NAME]),
             .is_in_rule = (ntohl(bytes_as<std::uint32_t>(set[NFTA_SET_FLAGS])) & NFT_SET_ANONYMOUS) != 0});
    }
    return found;
}

std::string declared_by_typeof(std::string_view listing) {
    return join(texts(lines(listing), line_by_typeof), "\n") + "\n";
}

}  // namespace imagebake
