#include "verifier/firewall.h"

#include <fcntl.h>
#include <fmt/core.h>

#include "core/error.h"
#include "core/layout.h"
#include "system/nft.h"
#include "system/overrides.h"

namespace imagebake::verifier {
namespace {

fs::path state_file() { return fs::path(layout::state) / "firewall.json"; }
void choose_mode(const GuestReader& root, const Expectations& expected, const FirewallState& last,
                 FirewallState& state) {
    try {
        const auto mode = read_mode_override(root);
        state.mode = mode ? name_of(*mode) : expected.firewall_mode;
    } catch (const Error& error) {
        state.errors.push_back(error.message());
        state.mode = last.mode.empty() ? expected.firewall_mode : last.mode;
    }
    if (state.mode != expected.firewall_mode)
        state.overrides.push_back(fmt::format("mode {}, baked as {}", state.mode, expected.firewall_mode));
}

void replace_table(const FirewallState& state) {
    const Nft nft;
    if (state.mode == "none") {
        nft.run(delete_our_table);
        return;
    }
    nft.run((state.rules.empty() ? nft.include(GuestPath(layout::ruleset)) : delete_our_table + state.rules) +
            "flush chain inet imagebake verdict\n" +
            (state.mode == "enforce" ? "add rule inet imagebake verdict drop\n" : ""));
}

}  // namespace

FirewallState FirewallState::read() {
    const auto saved = parse_json(read_file(state_file()).value_or(""));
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
    write_file(state_file(), dump({{"active", active},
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

FirewallState load_firewall(const GuestReader& root, const Expectations& expected) {
    const auto lock = lock_state();
    const auto last = FirewallState::read();
    FirewallState state{true};
    state.inputs = inputs_fingerprint(root);
    choose_mode(root, expected, last, state);
    const auto files = list_drop_ins(root);
    try {
        state.rules = files.empty() ? "" : merge_drop_ins(Nft(), files);
        replace_table(state);
        for (const auto& file : files) state.overrides.push_back(file.str());
    } catch (const Error& error) {
        state.errors.push_back(error.message() + (last.rules.empty() ? "; the baked rules are in force"
                                                                     : "; the last good rules are in force"));
        state.rules = last.rules;
        std::copy_if(last.overrides.begin(), last.overrides.end(), std::back_inserter(state.overrides),
                     [](const auto& item) { return item.starts_with('/'); });
        replace_table(state);
    }
    state.table = table_fingerprint(list_our_table().value_or(Json::array()));
    state.write();
    return state;
}

void stop_firewall() {
    const auto lock = lock_state();
    Nft().run(delete_our_table);
    auto state = FirewallState::read();
    state.active = false;
    state.write();
}

}  // namespace imagebake::verifier
