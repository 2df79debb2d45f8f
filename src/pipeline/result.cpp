#include "pipeline/result.h"

#include "checks/verdict.h"

namespace imagebake {

Result attempt(const std::function<void(Result&, const Scratch&)>& work) {
    Result result;
    try {
        result.scratch = std::make_unique<Scratch>();
        work(result, *result.scratch);
    } catch (const FailedChecks& failed) {
        result.checks = failed.findings();
        result.failure.emplace(failed);
    } catch (const Error& error) {
        result.failure = error;
    }
    result.timings = log::timings();
    return result;
}

}  // namespace imagebake
