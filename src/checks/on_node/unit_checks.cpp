// The units that must not run.
#include <fmt/core.h>

#include "checks/on_node/running_node.h"
#include "core/layout.h"
#include "system/units.h"

namespace imagebake::on_node {

Finding check_units_masked(RunningNode& node) {
    const auto& units = node.profile.mask;
    if (units.empty()) return {Outcome::not_applicable, "the profile masks nothing"};
    // A template has no state of its own to ask about.
    const auto askable = [](const auto& unit) { return replace_all(unit.what, "@.", "@any."); };
    Strings command{"systemctl", "show", "--property=ActiveState", "--"};
    append(command, texts(units, askable));
    const auto shown = node.system.run(command);
    const auto states = words(shown.out);
    if (shown.status != 0 || states.size() != units.size())
        throw host_failure("systemctl cannot say what is running: " + last_lines(shown.err, 1));

    Strings faults;
    Strings remedies;
    for (std::size_t i = 0; i < units.size(); ++i) {
        const auto& [name, why] = units[i];
        Strings wrong;
        if (node.root.resolve(GuestPath(layout::units) / name) != "/dev/null"_guest)
            wrong.emplace_back("is not masked");
        if (states[i] != "ActiveState=inactive" && states[i] != "ActiveState=failed") wrong.emplace_back("is running");
        if (!wrong.empty()) remedies.push_back("systemctl mask --now " + name);
        for (const auto& chain : node.chains()) {
            const auto table = fmt::format("table {} {}", chain.value("family", ""), chain.value("table", ""));
            const bool is_its = (name == "firewalld.service" && chain.value("table", "") == "firewalld") ||
                                (name == "ufw.service" && chain.value("name", "") == "ufw-user-input");
            if (!is_its || contains(wrong, "has rules in " + table)) continue;
            wrong.push_back("has rules in " + table);
            remedies.push_back(name == "ufw.service" ? "ufw disable" : "nft delete " + table);
        }
        if (!wrong.empty()) faults.push_back(fmt::format("{} {}: {}", name, join(wrong, " and "), why.reason));
    }
    return finding_of(faults, count_of(units.size(), "unit") + " masked and idle",
                      "run '" + join(remedies, "; ") + "'");
}

Finding check_units_disabled(RunningNode& node) {
    const auto how = [](const UnitName& unit) { return "run 'systemctl disable --now " + unit.str() + "'"; };
    return check_disabled(node.root, node.profile.disable, how);
}

}  // namespace imagebake::on_node
