#include "pipeline/result.h"

#include "checks/verdict.h"

namespace imagebake {

Result attempt(Run& run, const std::function<void(Result&)>& work) {
    Result result;
    try {
        (void)run.scratch();  // a host without one fails before anything is claimed
        work(result);
    } catch (const FailedChecks& failed) {
        result.checks = failed.findings();
        result.failure.emplace(failed);
    } catch (const Error& error) {
        result.failure = error;
    }
    result.scratch = run.take_scratch();
    result.timings = run.timings();
    return result;
}

}  // namespace imagebake
