#include "trial/node_test.h"

#include <fmt/core.h>

#include <thread>

#include "core/layout.h"
#include "host/log.h"
#include "trial/on_node/quotes.h"
#include "vm/remote_process.h"

namespace imagebake {
namespace {

std::string quoted_journal(Strings journal) {
    constexpr std::size_t most_lines = 20;
    constexpr std::size_t longest_line = 300;
    if (journal.empty()) return "\nThe journal has nothing since it began.";
    const auto left_out = journal.size() - std::min(journal.size(), most_lines);
    journal.erase(journal.begin(), journal.begin() + static_cast<std::ptrdiff_t>(left_out));
    for (auto& line : journal) line = line.substr(0, longest_line);
    const auto more = left_out == 0 ? "" : fmt::format(" (its last {} lines; 'boot-test --shell' has all)", most_lines);
    return "\nThe journal since it began" + more + ":" + quoted_lines(journal);
}

class NodeTrial {
public:
    NodeTrial(Machine& machine, const TimeLimit& limit, Findings& findings)
        : machine_(machine), limit_(limit), findings_(findings) {}

    void carry_out(const NodeOrder& order) {
        // The verifier would take the processors, and judge a node that is half set up.
        run({"systemctl", "stop", std::string(layout::recheck_timer)});
        if (order.pod) run_pod(*order.pod);
        // The user's tests do not build on each other.
        for (const auto& test : order.tests) attempt("test-" + test.name, [&] { return run_own_test(test); });
    }

private:
    /// Ends the whole test when its time is up.
    CommandResult run(const Strings& arguments, std::chrono::seconds patience = agent_patience) {
        auto result = machine_.run(arguments, std::min(patience, limit_.left()));
        if (result.timed_out && limit_.has_passed())
            throw MachineLost(fmt::format("the node test did not end within {} s", limit_.length.count()));
        return result;
    }

    void run_pod(const PodOrder& order) {
        machine_.put(GuestPath(trial_file::order), order.text());
        for (const auto stage : pod_stages) {
            attempt(name_of(stage), [&] { return run_stage(stage); });
            if (!findings_.back().holds()) obstacle_ = name_of(stage);
        }
        if (obstacle_.empty()) pod_address_ = run({"cat", std::string(trial_file::pod_address)}).output;
    }

    void attempt(const std::string& name, const std::function<Finding()>& work) {
        Finding finding{Outcome::not_applicable, "not tried, since " + obstacle_ + " failed"};
        if (obstacle_.empty()) {
            log::info("trying " + name);
            const auto start = trim(run({"date", "+%s.%6N"}).output);
            finding = work();
            if (!finding.holds()) finding.detail += quoted_journal(journal_since(start));
        }
        finding.check = name;
        findings_.push_back(std::move(finding));
    }

    /// `start` is by the machine's clock.
    Strings journal_since(const std::string& start) {
        const std::string agent(agent_path);
        run({agent, "journal", "--sync"});
        const Strings command{agent,        "journal",       "--boot",           "--quiet",
                              "--no-pager", "--no-hostname", "--since=@" + start};
        auto journal = lines(run(command).output);
        const auto is_our_own = [](const std::string& line) { return line.ends_with("request to sync journal."); };
        std::erase_if(journal, is_our_own);
        return journal;
    }

    Finding run_stage(PodStage stage) {
        const auto answer = run({std::string(agent_path), "stage", name_of(stage)}, limit_.left());
        try {
            return findings_from_json(Json::array({parse_json(answer.output).at(0)})).front();
        } catch (const Json::exception&) {
            return {Outcome::could_not_check, fmt::format("the test's agent ended with status {}{}", answer.status,
                                                          quoted_lines(lines(last_lines(answer.output, 4))))};
        }
    }

    Finding run_own_test(const NodeTest& test) {
        const auto script = GuestPath(trial_file::directory) / "test.sh";
        machine_.put(script, test.command);
        const Strings command{"env", "LC_ALL=C", "IMAGEBAKE_POD_ADDRESS=" + pod_address_, "sh", "-e", script.str()};
        std::string outcome = "had not ended";
        std::string said;
        for (const TimeLimit within{.length = test.within}; !within.has_passed();) {
            const auto tried = run(command, within.left());
            if (tried.succeeded()) return {Outcome::pass, "it succeeds"};
            if (!tried.timed_out) outcome = fmt::format("last ended with status {}", tried.status);
            if (!tried.timed_out || said.empty()) said = last_lines(tried.output, 8);
            if (!tried.timed_out) std::this_thread::sleep_for(std::chrono::seconds(1));
        }
        const auto tail = said.substr(said.size() - std::min<std::size_t>(said.size(), 2 * kib));
        return {.outcome = Outcome::fail,
                .detail = fmt::format("it did not succeed within {} s, and {}{}", test.within.count(), outcome,
                                      quoted_lines(lines(tail))),
                .remedy = "if it only needs longer, raise its 'within'"};
    }

    Machine& machine_;
    const TimeLimit& limit_;
    Findings& findings_;
    std::string obstacle_;  // the stage that has failed
    std::string pod_address_;
};

}  // namespace

NodeResult test_node(Machine& machine, const NodeOrder& order, const TimeLimit& limit) {
    NodeResult result;
    try {
        if (machine.await_agent(std::clamp(limit.left(), std::chrono::seconds(1), agent_patience))) {
            NodeTrial(machine, limit, result.findings).carry_out(order);
        } else {
            result.findings.push_back(
                {.outcome = Outcome::could_not_check,
                 .detail = "the verifier passed, but the test's agent does not answer",
                 .remedy = "it needs the kernel's virtio_console; keep the console with --console-log",
                 .check = "node"});
        }
    } catch (const MachineLost& lost) {
        result.trouble = lost.message() + (limit.has_passed() ? "" : " during the node test");
    }
    return result;
}

}  // namespace imagebake
