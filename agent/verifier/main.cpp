#include <fmt/core.h>
#include <sys/stat.h>

#include <thread>

#include "core/error.h"
#include "core/layout.h"
#include "core/local_reader.h"
#include "core/process.h"
#include "manifest/own_manifest.h"
#include "system/overrides.h"
#include "verifier/audit.h"
#include "verifier/console.h"
#include "verifier/firewall.h"
#include "verifier/ready.h"
#include "verifier/report.h"
#include "verifier/settle.h"
#include "verifier/wake.h"

namespace imagebake::verifier {
namespace {

using on_node::Occasion;
using on_node::verify_node;

constexpr std::string_view usage = R"(usage: imagebake-verify [--json | --npd | --prometheus [FILE]]   run the checks
       imagebake-verify audit [--json]                          show traffic that matched no rule
       imagebake-verify ready [--expect-cilium]                 say whether it is safe to reconnect after a reboot
       imagebake-verify boot | again | gate | firewall ACTION   for imagebake's own units
Exit status: 0 pass, 1 fail, 2 could not check. `ready` gives only 0 or 1.
)";

void tell_journal(const Verdict& verdict) {
    auto findings = verdict.findings;
    std::erase_if(findings, [](const Finding& finding) { return finding.holds() && finding.outcome != Outcome::warn; });
    fmt::print("{}\n{}", summary_line(verdict), findings_text(findings));
    (void)std::fflush(stdout);
}

/// Returns whether the verdict differs from the last one that was recorded.
bool record(const Verdict& verdict) {
    const auto lock = lock_state();
    const fs::path state(layout::state);
    const bool is_news = read_file(state / "summary") != summary_line(verdict);
    write_file(state / "summary", summary_line(verdict));
    write_file(state / "status.json", dump(status_document(verdict)));
    return is_news;
}

Verdict verify_and_record(const LiveSystem& system) {
    auto verdict = verify_node(system);
    tell_journal(verdict);
    record(verdict);
    return verdict;
}

bool load_and_tell(const GuestReader& root) {
    const auto state = load_firewall(root, OwnManifest::read(root).profile.firewall_mode);
    for (const auto& error : state.errors) fmt::print(stderr, "{}", describe({error}));
    return state.errors.empty();
}

void load_changed_overrides(const GuestReader& root) {
    const auto state = FirewallState::read();
    if (state.active && state.inputs != inputs_fingerprint(root)) load_and_tell(root);
}

int boot(const LiveSystem& system) {
    try {
        load_changed_overrides(system.files);
    } catch (const Error& error) {
        fmt::print(stderr, "{}", describe({error.message()}));  // the checks say what that leaves
    }
    const auto verdict = verify_and_record(system);
    write_terminal("/dev/console", summary_line(verdict));
    if (!verdict.passes()) tell_boot_test(verdict);  // a pass counts only once the boot has settled
    return verdict.exit_status();
}

/// Runs once the boot has settled, and every few minutes from then on. It speaks only when the verdict changes.
int again(const LiveSystem& system) {
    const auto settled = fs::path(layout::state) / "settled";
    const bool is_first = !fs::exists(settled);
    if (is_first) wait_for_boot_to_settle();
    const auto verdict = verify_node(system, is_first && is_boot_test() ? Occasion::boot_test : Occasion::usual);
    if (record(verdict)) {
        tell_journal(verdict);
        write_terminal("/dev/console", summary_line(verdict));
    }
    if (is_first) {
        write_file(settled, "");
        tell_boot_test(verdict);
    }
    return verdict.exit_status();
}

int check(const LiveSystem& system, const Strings& arguments) {
    const auto verdict = verify_node(system);
    const auto style = arguments.empty() ? "" : arguments[0];
    if (style.empty()) fmt::print("{}{}\n", findings_text(verdict.findings), summary_line(verdict));
    if (style == "--json") fmt::print("{}", dump(status_document(verdict)));
    if (style == "--npd") fmt::print("{}\n", problem_detector_line(verdict));
    if (style == "--prometheus" && arguments.size() == 1) fmt::print("{}", prometheus_text(verdict));
    if (style == "--prometheus" && arguments.size() == 2) write_file(arguments[1], prometheus_text(verdict));
    return verdict.exit_status();
}

int audit(bool as_json) {
    const auto table = list_our_table();
    if (!table)
        throw host_failure("table inet imagebake is not loaded, so nothing is recorded", "see 'imagebake-verify'");
    const auto record = Audit::of(*table);
    fmt::print("{}", as_json ? dump(record.document()) : record.text());
    return 0;
}

int ready(const LiveSystem& system, bool expect_cilium) {
    const auto verdict = verify_node(system);
    std::string obstacle = verdict.passes() ? "" : problem_detector_line(verdict);
    try {
        constexpr int usual_settle = 60;
        const auto settle = OwnManifest::read(system.files).profile.cilium_settle;
        const auto cilium = settle || expect_cilium
                                ? why_cilium_is_not_ready(system.files, settle.value_or(usual_settle), expect_cilium)
                                : "";
        if (obstacle.empty()) obstacle = cilium;
    } catch (const std::exception& error) {
        if (obstacle.empty()) obstacle = trim(error.what());
    }
    fmt::print("{}\n", obstacle.empty() ? "ready" : "not ready: " + obstacle);
    return obstacle.empty() ? 0 : 1;
}

/// systemd does not watch while this runs, so it goes on until the files have been still for a moment.
int follow(const GuestReader& root) {
    const auto snapshot = [&] { return inputs_fingerprint(root) + root.read(GuestPath(layout::skip)).value_or(""); };
    for (std::string seen; seen != snapshot();) {
        seen = snapshot();
        load_changed_overrides(root);
        run_program({"systemctl", "--no-block", "restart", std::string(layout::verifier_unit)});
        std::this_thread::sleep_for(std::chrono::milliseconds(300));
    }
    return 0;
}

/// For a bake: tries the ruleset of the image that is mounted at `root`, with that image's nft or with this machine's.
int try_image(const std::string& whose_nft, const fs::path& root) {
    const auto nft = whose_nft == "guest" ? Nft{.program = {"chroot", root, "/usr/sbin/nft"}} : Nft{.root = root};
    try {
        try_ruleset(nft, LocalReader(root));
        return 0;
    } catch (const Error& error) {
        fmt::print("{}\n", replace_all(error.message(), root.string(), ""));
        return 1;
    }
}

int dispatch(const Strings& arguments) {
    const LiveSystem system;
    const auto line = join(arguments, " ");
    if (line.empty() || line == "--json" || line == "--npd" ||
        (arguments[0] == "--prometheus" && arguments.size() <= 2))
        return check(system, arguments);
    if (line == "audit" || line == "audit --json") return audit(arguments.size() == 2);
    if (line == "ready" || line == "ready --expect-cilium") return ready(system, arguments.size() == 2);
    if (line == "boot") return boot(system);
    if (line == "again") return again(system);
    if (line == "gate") return verify_and_record(system).exit_status();
    if (line.starts_with("firewall try ") && arguments.size() == 4) return try_image(arguments[2], arguments[3]);
    if (line.starts_with("wake-appliance ") && arguments.size() == 3) {
        wake_appliance(arguments[1], arguments[2]);
        return 0;
    }
    if (line == "firewall follow") return follow(system.files);
    // A broken drop-in must not fail the start: a failed unit could not be reloaded once it is mended.
    if (line == "firewall start" || line == "firewall reload")
        return load_and_tell(system.files) || line == "firewall start" ? 0 : 1;
    if (line == "firewall stop") {
        stop_firewall();
        return 0;
    }
    const bool asked = line == "--help" || line == "-h" || line == "--version";
    fmt::print(asked ? stdout : stderr, "{}", line == "--version" ? "imagebake-verify " IMAGEBAKE_VERSION "\n" : usage);
    return asked ? 0 : 2;
}

}  // namespace
}  // namespace imagebake::verifier

// NOLINTNEXTLINE(bugprone-exception-escape): Interrupted is thrown only in programs that catch signals
int main(int argc, char** argv) {
    umask(022);
    try {
        return imagebake::verifier::dispatch({argv + 1, argv + argc});
    } catch (const std::exception& error) {
        (void)std::fprintf(stderr, "imagebake-verify: %s\n", imagebake::trim(error.what()).c_str());
        return 2;
    }
}
