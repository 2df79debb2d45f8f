#include "verifier/firewall.h"

#include <fmt/core.h>

#include "core/error.h"
#include "core/layout.h"
#include "system/nft.h"
#include "system/overrides.h"

namespace imagebake::verifier {
namespace {

void choose_mode(const GuestReader& root, const std::string& baked, const FirewallState& last, FirewallState& state) {
    try {
        const auto mode = read_mode_override(root);
        state.mode = mode ? name_of(*mode) : baked;
    } catch (const Error& error) {
        state.errors.push_back(error.message());
        state.mode = last.mode.empty() ? baked : last.mode;
    }
    if (state.mode != baked) state.overrides.push_back(fmt::format("mode {}, baked as {}", state.mode, baked));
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

FirewallState load_firewall(const GuestReader& root, FirewallMode baked) {
    const auto lock = lock_state();
    const auto last = FirewallState::read();
    FirewallState state{true};
    state.inputs = inputs_fingerprint(root);
    choose_mode(root, name_of(baked), last, state);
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
