// Our own table, and the sets of every table.
#include <fmt/core.h>

#include "checks/on_node/running_node.h"
#include "core/layout.h"
#include "core/settings.h"
#include "system/firewall_state.h"
#include "system/nft.h"
#include "system/old_nft.h"

namespace imagebake::on_node {

Finding check_firewall_table(RunningNode& node) {
    if (node.profile.firewall_mode == FirewallMode::none) {
        if (config_lines(node.root, GuestPath(layout::mode)).empty())
            return {Outcome::not_applicable, "the firewall mode is none"};
        return {.outcome = Outcome::warn,
                .detail = fmt::format("{} has no effect: this image was baked without a ruleset", layout::mode),
                .remedy = "bake it with --firewall audit"};
    }
    const auto lock = lock_state();
    const auto state = FirewallState::read();
    const auto table = list_our_table();
    append(node.overrides, state.overrides);
    const auto restart = fmt::format("run 'systemctl restart {}'", layout::firewall_unit);
    if (fnv1a(node.root.read(GuestPath(layout::ruleset)).value_or("")) != node.manifest.ruleset_fnv1a) {
        return {.outcome = Outcome::fail,
                .detail = fmt::format("{} is not as it was baked", layout::ruleset),
                .remedy = fmt::format("restore it, and put changes in {}", layout::drop_ins)};
    }
    if (!state.active)
        return {.outcome = Outcome::fail,
                .detail = fmt::format("{} is not running", layout::firewall_unit),
                .remedy = restart};
    if (!table && state.mode != "none")
        return {.outcome = Outcome::fail,
                .detail = "table inet imagebake is not loaded; something has flushed the ruleset",
                .remedy = restart};
    if (table_fingerprint(table.value_or(Json::array())) != state.table) {
        return {.outcome = Outcome::fail,
                .detail = "table inet imagebake has drifted: it was changed after it was loaded",
                .remedy = fmt::format("{}, and put changes in {}", restart, layout::drop_ins)};
    }
    if (!state.errors.empty())
        return finding_of(state.errors, "", "mend or remove that file; it takes effect when written");
    if (inputs_fingerprint(node.root) != state.inputs) {
        return {.outcome = Outcome::warn,
                .detail = "an override has been written but not yet applied",
                .remedy = fmt::format("if this lasts, run 'systemctl reload {}'", layout::firewall_unit)};
    }
    return {Outcome::pass, (table ? "loaded, mode " + state.mode : "turned off") +
                               (state.overrides.empty() ? "" : "; overrides: " + join(state.overrides))};
}

Finding check_nft_sets(RunningNode& /*node*/) {
    const auto fault = [](const KernelSet& set) {
        return set.describe() + " crashes every nft before 1.1.2, so kube-proxy cannot work in nftables mode";
    };
    return finding_of(texts(sets_that_crash_old_nft(), fault), "no set would crash the nft of a pod",
                      "declare sets and maps by name and with 'typeof', or delete that table");
}

}  // namespace imagebake::on_node
