#include "checks/on_node/kernel.h"

#include <linux/netfilter/ipset/ip_set.h>
#include <linux/netfilter/nfnetlink.h>
#include <linux/netlink.h>
#include <sys/socket.h>
#include <sys/time.h>

namespace imagebake::on_node {

TextIndex::TextIndex(const GuestReader& root, KernelRelease release) : root_(root), release_(std::move(release)) {
    index_.add_dependencies(text_of("modules.dep"));
    index_.add_built_in(text_of("modules.builtin"), "");
}

std::string TextIndex::text_of(const char* file) const {
    return root_.read(release_.module_directory() / file).value_or("");
}

ModuleProof TextIndex::prove(const ModulePolicy& policy, const ModuleName& name) {
    // The aliases are most of the text, and are seldom needed.
    if (!index_.knows(name) && !std::exchange(has_aliases_, true)) {
        index_.add_aliases(text_of("modules.alias"));
        index_.add_built_in("", text_of("modules.builtin.modinfo"));
    }
    return prove_module(root_, release_, index_, policy, name);
}

int ask_ipset_protocol() {
    struct Query {
        nlmsghdr header;
        nfgenmsg family;
        nlattr attribute;
        std::uint8_t version;
    };
    struct Answer {
        nlmsghdr header;
        nlmsgerr error;
    };
    const Fd link(socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_NETFILTER));
    if (!link) return errno;
    const timeval patience{5, 0};
    setsockopt(link.get(), SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    const Query query{.header = {.nlmsg_len = sizeof(Query),
                                 .nlmsg_type = NFNL_SUBSYS_IPSET << 8U | IPSET_CMD_PROTOCOL,
                                 .nlmsg_flags = NLM_F_REQUEST,
                                 .nlmsg_seq = 1,
                                 .nlmsg_pid = 0},
                      .family = {.nfgen_family = AF_INET, .version = NFNETLINK_V0, .res_id = 0},
                      .attribute = {sizeof(nlattr) + 1, IPSET_ATTR_PROTOCOL},
                      .version = IPSET_PROTOCOL};
    Answer answer{};
    if (send(link.get(), &query, sizeof query, 0) < 0 || recv(link.get(), &answer, sizeof answer, 0) < 0) return errno;
    return answer.header.nlmsg_type == NLMSG_ERROR ? -answer.error.error : 0;
}

std::vector<SysctlKey> matching_sysctls(const LiveSystem& system, const SysctlKey& key) {
    if (!key.is_glob()) return {key};
    const auto top = system.files.host_path("/proc/sys"_guest);
    std::vector<fs::path> found{top};
    for (const auto& pattern : split(key.path(), '/')) {
        std::error_code ignored;
        for (const auto& directory : std::exchange(found, {})) {
            for (const auto& entry : fs::directory_iterator(directory, ignored)) {
                if (glob_matches(pattern, entry.path().filename())) found.push_back(entry);
            }
        }
    }
    std::vector<SysctlKey> keys;
    keys.reserve(found.size());
    for (const auto& path : found) keys.emplace_back(path.lexically_relative(top).string());
    return keys;
}

}  // namespace imagebake::on_node
