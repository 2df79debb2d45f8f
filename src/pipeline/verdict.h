#pragma once

#include "pipeline/image.h"
#include "pipeline/result.h"

namespace imagebake {

// The one judge, asked about the image as it is, as planned and as baked.

/// An error that keeps all of the findings that led to it.
class FailedChecks : public Error {
public:
    FailedChecks(std::vector<Problem> problems, Findings findings)
        : Error(ExitStatus::unmet, std::move(problems)), findings_(std::move(findings)) {}
    [[nodiscard]] const Findings& findings() const { return findings_; }

private:
    Findings findings_;
};

[[nodiscard]] Findings judge_as_it_is(Guest& guest, const Survey& survey, const Goal& goal, bool manifest_is_for_goal,
                                      const Scratch& scratch);

/// `planned` is the image as the plan leaves it, and `survey` is of that. Throws unless every check holds that can be
/// known before the plan's programs have run.
[[nodiscard]] Findings judge_as_planned(Image& image, const GuestReader& planned, const Survey& survey,
                                        const Goal& goal, const Plan& plan, const Coming& coming);

/// Reads the image back from the disk. Throws unless every check holds.
[[nodiscard]] Findings judge_as_baked(Image& image, const Goal& goal, const std::vector<BakedChange>& changes);

/// Returns the warnings of the checks that did not warn of the image already.
[[nodiscard]] std::vector<Problem> require_boot_passed(const BootResult& boot, const Findings& of_image);

}  // namespace imagebake
