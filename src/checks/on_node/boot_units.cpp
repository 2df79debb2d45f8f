// Whether the machine has come up: its boot has ended, not in emergency mode, no unit has failed, and sshd and the
// profile's units have started.
#include <fmt/core.h>

#include <set>
#include <thread>

#include "checks/on_node/running_node.h"
#include "core/process.h"
#include "core/settings.h"
#include "system/units.h"

namespace imagebake::on_node {
namespace {

constexpr std::chrono::minutes boot_patience(3);
constexpr std::chrono::seconds restart_patience(12);

/// The rows of one of systemctl's tables.
std::vector<Strings> systemctl_rows(const Strings& arguments) {
    Strings command{"systemctl", "--plain", "--no-legend", "--full"};
    append(command, arguments);
    const auto listed = run_program(command, boot_patience);
    if (listed.status != 0) throw host_failure("systemctl cannot say what is running: " + last_lines(listed.err, 1));
    std::vector<Strings> rows;
    for (const auto& line : lines(listed.out)) {
        if (auto row = words(line); row.size() >= 4) rows.push_back(std::move(row));
    }
    return rows;
}

/// What systemd knows of a unit.
struct LiveUnit {
    std::string name;
    std::string load_state;
    std::string active_state;
    std::string result;
    std::uint64_t restarts = 0;
    bool awaits_restart = false;
    bool was_tried = false;
    bool fails_assertion = false;
    Strings wanted_by;
};

std::vector<LiveUnit> show_units(const std::set<std::string>& names) {
    if (names.empty()) return {};
    Strings command{"systemctl", "show",
                    "--property=Id,LoadState,ActiveState,SubState,Result,NRestarts,WantedBy,RequiredBy,"
                    "ConditionTimestampMonotonic,AssertTimestampMonotonic,AssertResult",
                    "--"};
    command.insert(command.end(), names.begin(), names.end());
    const auto shown = run_program(command, boot_patience);
    if (shown.status != 0) throw host_failure("systemctl cannot say what is running: " + last_lines(shown.err, 1));
    std::vector<LiveUnit> units;
    for (const auto& paragraph : split(replace_all(shown.out, "\n\n", "\f"), '\f')) {
        Settings facts;
        for (const auto& line : lines(paragraph)) {
            if (const auto fact = cut(line, '=')) facts[fact->key] = fact->value;
        }
        units.push_back({.name = facts["Id"],
                         .load_state = facts["LoadState"],
                         .active_state = facts["ActiveState"],
                         .result = facts["Result"],
                         .restarts = parse_number(facts["NRestarts"]).value_or(0),
                         .awaits_restart = facts["SubState"].starts_with("auto-restart"),
                         .was_tried = facts["ConditionTimestampMonotonic"] != "0" || facts["ActiveState"] != "inactive",
                         .fails_assertion = facts["AssertTimestampMonotonic"] != "0" && facts["AssertResult"] == "no",
                         .wanted_by = words(facts["WantedBy"] + " " + facts["RequiredBy"])});
    }
    return units;
}

/// The end of what has been logged in this boot. `filters` are journalctl's.
std::string journal_tail(const Strings& filters) {
    constexpr std::size_t most_lines = 8;
    constexpr std::size_t longest_line = 300;
    Strings command{"journalctl", "--boot", "--no-pager", "--output=cat", "--lines=3000"};
    append(command, filters);
    const auto logged = run_program(command);
    const auto tail = lines(last_lines(join(lines(logged.out + logged.err), "\n"), most_lines));
    const auto quoted = texts(tail, [&](const std::string& line) { return "\n| " + line.substr(0, longest_line); });
    return quoted.empty() ? "" : ". The journal says:" + join(quoted, "");
}

class BootJudge {
public:
    BootJudge(const GuestReader& root, const BakedProfile& profile) : root_(root), profile_(profile) {
        for (const auto& unit : profile.enable) required_.insert(unit.what);
    }

    /// A unit that waits for its cloud would keep those behind it, sshd among them, from being tried at all.
    void await_end_of_boot() {
        const auto deadline = std::chrono::steady_clock::now() + boot_patience;
        for (auto jobs = systemctl_rows({"list-jobs"}); !jobs.empty(); jobs = systemctl_rows({"list-jobs"})) {
            const bool is_late = std::chrono::steady_clock::now() > deadline;
            for (const auto& job : jobs) {
                const auto& unit = job[1];
                const bool is_starting = job[2] == "start" && job[3] == "running";
                if (!is_starting || (!is_late && excuse_of(unit) == nullptr)) continue;
                blame(unit, "has not finished starting");
                run_program({"systemctl", "stop", "--no-block", "--", unit});
            }
            if (is_late) return;
            std::this_thread::sleep_for(std::chrono::seconds(2));
        }
    }

    /// Returns false if the boot has ended in a shell that waits for a person.
    bool judge_mode() {
        if (trim(run_program({"systemctl", "is-system-running"}).out) != "maintenance") return true;
        faults_.push_back(
            {.problem = {"the boot ends in emergency mode" + journal_tail({"--priority=warning", "_PID=1"}),
                         "see what fstab names: a disk that only some machines have needs the option 'nofail'"},
             .severity = Outcome::fail});
        return false;
    }

    /// Ubuntu starts sshd only at the first connection, and a cloud's agent makes host keys only in its cloud.
    void try_sshd() {
        for (const std::string name : {"ssh", "sshd"}) {
            const auto service = name + ".service";
            const bool is_enabled = starting_link(root_, service) || starting_link(root_, name + ".socket");
            if (!is_enabled || !read_unit(root_, UnitName::parse(service).value()).file) continue;
            if (brings_host_keys() && root_.glob("/etc/ssh/ssh_host_*_key").empty()) {
                run_program({"ssh-keygen", "-q", "-N", "", "-t", "ed25519", "-f", "/etc/ssh/ssh_host_ed25519_key"});
                run_program({"systemctl", "reset-failed", service});
            }
            run_program({"systemctl", "start", service}, boot_patience);
            required_.insert(service);
            return;
        }
    }

    void judge_units() {
        auto names = required_;
        std::set<std::string> active;
        for (const auto& row : systemctl_rows({"list-units"})) {
            const auto& [name, state] = Halves{row[0], row[2]};
            if (state == "active") active.insert(name);
            // A getty restarts whenever its terminal is hung up.
            const bool may_crash = name.ends_with(".service") && row[3] != "exited" && !has(name, "getty@");
            if (state == "failed" || may_crash) names.insert(name);
        }
        const auto is_active = [&](const std::string& name) { return active.contains(name); };
        std::map<std::string, std::uint64_t> restarted;
        for (const auto& unit : show_units(names)) {
            if (unit.active_state == "failed") {
                blame(unit.name, "has failed (" + unit.result + ")");
            } else if (unit.restarts > 0 || unit.awaits_restart) {
                restarted[unit.name] = unit.restarts;
            } else if (unit.load_state != "loaded" && required_.contains(unit.name)) {
                blame(unit.name, "cannot be loaded (" + unit.load_state + ")");
            } else if (unit.fails_assertion) {
                blame(unit.name, "fails one of its assertions");
            } else if (!unit.was_tried && std::any_of(unit.wanted_by.begin(), unit.wanted_by.end(), is_active)) {
                blame(unit.name, "was never started, for want of a unit that it requires");
            }
        }
        judge_restarts(restarted);
    }

    [[nodiscard]] Finding finding() const { return weigh(faults_, "the boot has ended, and no unit has failed"); }

private:
    [[nodiscard]] bool brings_host_keys() const {
        return root_.stat("/usr/bin/cloud-init"_guest) || root_.stat("/usr/bin/google_guest_agent"_guest);
    }

    /// One that fails again and again is often seen between two failures. One that has recovered stays up.
    void judge_restarts(const std::map<std::string, std::uint64_t>& restarted) {
        if (restarted.empty()) return;
        std::this_thread::sleep_for(restart_patience);
        std::set<std::string> names;
        for (const auto& unit : restarted) names.insert(unit.first);
        for (const auto& unit : show_units(names)) {
            const bool keeps_restarting = unit.awaits_restart || unit.restarts > restarted.at(unit.name);
            if (keeps_restarting || unit.active_state == "failed")
                blame(unit.name, "ends and restarts again and again");
        }
    }

    [[nodiscard]] const Why* excuse_of(const std::string& unit) const {
        for (const auto& [pattern, why] : profile_.needs_cloud) {
            if (glob_matches(pattern, unit)) return &why;
        }
        return nullptr;
    }

    void blame(const std::string& unit, const std::string& what) {
        // The checks that imagebake's own units run speak for themselves.
        if (unit.starts_with("imagebake-") || !blamed_.insert(unit).second) return;
        if (const auto* excuse = excuse_of(unit)) {
            faults_.push_back(
                {.problem = {fmt::format("{} {}, as it may without a cloud: {}", unit, what, excuse->reason),
                             "see that it works on the first real node"},
                 .severity = Outcome::warn});
            return;
        }
        faults_.push_back({.problem = {unit + " " + what + journal_tail({"--unit=" + unit}),
                                       "mend the unit; or, if it cannot start without a network, list it under "
                                       "verifier: {needs_cloud: [...]}"},
                           .severity = Outcome::fail});
    }

    const GuestReader& root_;
    const BakedProfile& profile_;
    std::set<std::string> required_;
    std::set<std::string> blamed_;
    Faults faults_;
};

}  // namespace

Finding check_boot_units(RunningNode& node) {
    BootJudge judge(node.root, node.profile);
    judge.await_end_of_boot();
    if (judge.judge_mode()) judge.try_sshd();
    judge.judge_units();
    return judge.finding();
}

}  // namespace imagebake::on_node
