#include "kubernetes/on_node/live_runtime.h"

#include <unistd.h>

#include "kubernetes/on_node/runtime_checks.h"

namespace imagebake {
namespace {

constexpr std::chrono::minutes runtime_patience(3);
constexpr const char* see_journal = "run 'systemctl start containerd', and see 'journalctl -b -u containerd'";

}  // namespace

std::string LiveRuntime::ask(const Strings& command) const {
    if (geteuid() != 0) throw host_failure("only root may ask containerd", "", ErrorKind::not_permitted);
    const auto answer = system_.run(command, runtime_patience);
    if (answer.status != 0) throw host_failure("containerd does not answer: " + last_lines(answer.err, 1), see_journal);
    return answer.out;
}

const RuntimeState& LiveRuntime::state() {
    if (state_) return *state_;
    return state_.emplace(parse_runtime_state(system_.run({"sh", "-c", runtime_questions()}, runtime_patience).out));
}

LiveRuntime::Daemon LiveRuntime::daemon() {
    if (daemon_) return *daemon_;
    const auto shown =
        system_.run({"systemctl", "show", "--property=ActiveState,SubState,Job,NRestarts", "containerd.service"});
    if (shown.status != 0) throw host_failure("systemctl cannot say what is running: " + last_lines(shown.err, 1));
    const auto unit = parse_assignments(shown.out);
    if (value_of(unit, "ActiveState") == "active") return daemon_.emplace(Daemon::running);
    // The first run of each boot comes before containerd's turn. One that hangs at its start has a job too.
    const bool has_failed = value_of(unit, "SubState").starts_with("auto-restart") ||
                            parse_number(value_of(unit, "NRestarts")).value_or(0) > 0;
    const bool is_due = !value_of(unit, "Job").empty() && !has_failed;
    return daemon_.emplace(is_due ? Daemon::starting : Daemon::down);
}

Finding LiveRuntime::check_runtime() {
    auto faults = runtime_faults(state(), system_.files);
    append(faults, unread_drop_in_faults(state(), system_.files, Outcome::warn));
    if (daemon() == Daemon::running && state().has_cri) {
        if (const auto why = why_cri_is_down(ask(plugins_command())))
            faults.push_back(cri_fault(state(), system_.files, *why));
    }
    if (daemon() == Daemon::down)
        faults.push_back({.problem = {"containerd is not running", see_journal}, .severity = Outcome::fail});
    return weigh(faults, runtime_summary(state()) + (daemon() == Daemon::starting ? "; it has yet to start" : ""));
}

Finding LiveRuntime::check_cgroup_driver() { return judge_cgroup_drivers(state(), system_.files); }

Finding LiveRuntime::check_versions() {
    const auto baked = manifest_.kubernetes.value_or(BakedKubernetes{});
    const auto wanted = KubernetesVersion::parse(baked.release).value_or(KubernetesVersion{});
    return judge_versions(state(), wanted, baked.containerd, Outcome::warn);
}

Finding LiveRuntime::check_pinned_images() {
    if (daemon() != Daemon::running) return {Outcome::not_applicable, "containerd is not running to be asked"};
    const auto store = parse_pinned_images(ask(pinned_images_command()));
    const auto sandbox = manifest_.kubernetes ? state().sandbox_image : "";
    auto faults = pinned_image_faults(store, manifest_.images, sandbox, Outcome::warn);
    if (manifest_.kubernetes)
        append(faults, sandbox_faults(state(), system_.files, *manifest_.kubernetes, Outcome::warn));
    return weigh(faults, pinned_images_summary(manifest_.images));
}

}  // namespace imagebake
