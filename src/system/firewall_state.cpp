#include "system/firewall_state.h"

#include <fcntl.h>

#include "core/json.h"
#include "core/layout.h"
#include "system/overrides.h"

namespace imagebake {
namespace {

fs::path firewall_state_file() { return fs::path(layout::state) / "firewall.json"; }

}  // namespace

FirewallState FirewallState::read() {
    const auto saved = parse_json(read_file(firewall_state_file()).value_or(""));
    if (!saved.is_object()) return {};
    return {.active = saved.at("active"),
            .mode = saved.at("mode"),
            .rules = saved.at("rules"),
            .overrides = saved.at("overrides"),
            .errors = saved.at("errors"),
            .inputs = saved.at("inputs"),
            .table = saved.at("table")};
}

void FirewallState::write() const {
    write_file(firewall_state_file(), dump({{"active", active},
                                            {"mode", mode},
                                            {"rules", rules},
                                            {"overrides", overrides},
                                            {"errors", errors},
                                            {"inputs", inputs},
                                            {"table", table}}));
}

HostFile lock_state() {
    std::error_code ignored;
    fs::create_directories(layout::state, ignored);
    HostFile lock(fs::path(layout::state) / "lock", O_RDWR | O_CREAT, 0600);
    lock.lock();
    return lock;
}

std::string inputs_fingerprint(const GuestReader& root) {
    auto text = root.read(GuestPath(layout::mode)).value_or("");
    for (const auto& file : list_drop_ins(root)) text += '\0' + file.str() + '\0' + root.read(file).value_or("");
    return fnv1a(text);
}

}  // namespace imagebake
