#include <fmt/core.h>

#include <csignal>

#include "core/tcp.h"
#include "trial/journal.h"
#include "trial/serve.h"
#include "trial/stages.h"
#include "trial/test_files.h"

namespace imagebake::agent {
namespace {

constexpr std::string_view usage = R"(imagebake attaches this program to a throwaway machine.
usage: imagebake-trial serve        run the host's commands
       imagebake-trial stage NAME   try a stage of the node test, and print its finding
       imagebake-trial journal ...  run journalctl in this program's SELinux domain
       imagebake-trial pod          be the test pod's server
)";

int report_stage(PodStage stage) {
    const auto order = read_file(trial_file::order);
    if (!order) throw bad_input("this would ruin a real node, so it runs only under 'imagebake boot-test --node'");
    auto finding = try_stage(stage, PodOrder::parse(*order));
    finding.check = name_of(stage);
    fmt::print("{}", dump(findings_json({finding})));
    return finding.holds() ? 0 : 1;
}

int dispatch(const Strings& arguments) {
    const auto line = join(arguments, " ");
    if (line == "serve") {
        (void)std::signal(SIGPIPE, SIG_IGN);  // a command need not read its input
        serve_host();
    }
    if (line.starts_with("journal ")) become_journalctl({arguments.begin() + 1, arguments.end()});
    if (line == "pod") serve_http(test_pod_port, test_pod_greeting);
    for (const auto stage : pod_stages) {
        if (line == "stage " + name_of(stage)) return report_stage(stage);
    }
    fmt::print(stderr, "{}", usage);
    return 2;
}

}  // namespace
}  // namespace imagebake::agent

// NOLINTNEXTLINE(bugprone-exception-escape): Interrupted is thrown only in programs that catch signals
int main(int argc, char** argv) {
    try {
        return imagebake::agent::dispatch({argv + 1, argv + argc});
    } catch (const std::exception& error) {
        (void)std::fprintf(stderr, "imagebake-trial: %s\n", imagebake::trim(error.what()).c_str());
        return 2;
    }
}
