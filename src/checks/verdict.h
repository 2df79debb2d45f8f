#pragma once

#include "checks/judge.h"
#include "host/run.h"
#include "plan/draft.h"

namespace imagebake {

// The one judge, asked about the disk as it is, as planned and as baked.

/// An error that keeps all of the findings that led to it.
class FailedChecks : public Error {
public:
    FailedChecks(std::vector<Problem> problems, Findings findings)
        : Error(ExitStatus::unmet, std::move(problems)), findings_(std::move(findings)) {}
    [[nodiscard]] const Findings& findings() const { return findings_; }

private:
    Findings findings_;
};

[[nodiscard]] Baseline baseline_of(const MountedDisk& disk);
/// To be called before anything that may change a kernel or an initramfs. They are too large to read without cause.
void remember_initramfs(MountedDisk& disk, Baseline& baseline);

[[nodiscard]] Findings judge_as_it_is(Guest& guest, const Survey& survey, const Goal& goal, const Answers& answers,
                                      bool manifest_is_for_goal, Run& run);

/// Throws unless every check holds that can be known before the draft's programs have run.
[[nodiscard]] Findings judge_as_planned(MountedDisk& disk, Baseline& baseline, const Goal& goal, const Answers& answers,
                                        const Draft& draft);

/// Reads the disk back. Throws unless every check holds.
[[nodiscard]] Findings judge_as_baked(MountedDisk& disk, const Baseline& baseline, const Goal& goal,
                                      const Answers& answers);

}  // namespace imagebake
