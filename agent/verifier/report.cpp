#include "verifier/report.h"

#include <fmt/chrono.h>
#include <fmt/core.h>

namespace imagebake::verifier {

std::string summary_line(const Verdict& verdict) {
    auto line = verdict.passes() ? "imagebake-verify: PASS"
                                 : "imagebake-verify: FAIL " + join(failed_checks(verdict.findings), " ");
    for (const auto outcome : {Outcome::warn, Outcome::waived}) {
        Strings names;
        for (const auto& finding : verdict.findings) {
            if (finding.outcome == outcome) names.push_back(finding.check);
        }
        if (!names.empty()) line += fmt::format(" ({}: {})", name_of(outcome), join(names, " "));
    }
    return line;
}

Json status_document(const Verdict& verdict) {
    return {{"schema", schema_version},
            {"result", verdict.passes() ? "pass" : "fail"},
            {"written_at", fmt::format("{:%Y-%m-%dT%H:%M:%SZ}", fmt::gmtime(verdict.time))},
            {"profile", verdict.profile},
            {"recipe", verdict.recipe ? Json(*verdict.recipe) : Json()},
            {"labels", verdict.labels},
            {"kernel", verdict.kernel},
            {"failed", failed_checks(verdict.findings)},
            {"overrides", verdict.overrides},
            {"checks", findings_json(verdict.findings)}};
}

std::string prometheus_text(const Verdict& verdict) {
    auto text = fmt::format(
        "# HELP imagebake_verify_pass Whether the node passes every check that can fail it.\n"
        "# TYPE imagebake_verify_pass gauge\nimagebake_verify_pass {}\n"
        "# HELP imagebake_verify_check 1 for the outcome that a check has, 0 for the others.\n"
        "# TYPE imagebake_verify_check gauge\n",
        verdict.passes() ? 1 : 0);
    Strings seen;
    for (const auto& finding : verdict.findings) {
        if (contains(seen, finding.check)) continue;
        seen.push_back(finding.check);
        for (const auto outcome : {Outcome::pass, Outcome::warn, Outcome::fail, Outcome::could_not_check,
                                   Outcome::waived, Outcome::not_applicable}) {
            text += fmt::format("imagebake_verify_check{{check=\"{}\",outcome=\"{}\"}} {}\n", finding.check,
                                name_of(outcome), finding.outcome == outcome ? 1 : 0);
        }
    }
    if (!verdict.labels.empty())
        text +=
            "# HELP imagebake_image_label 1 for each label of the node's image.\n# TYPE imagebake_image_label gauge\n";
    const auto escaped = [](const std::string& raw) {
        return replace_all(replace_all(raw, "\\", "\\\\"), "\"", "\\\"");
    };
    for (const auto& [name, value] : verdict.labels)
        text += fmt::format("imagebake_image_label{{name=\"{}\",value=\"{}\"}} 1\n", escaped(name), escaped(value));
    return text;
}

std::string problem_detector_line(const Verdict& verdict) {
    const auto failed = failed_checks(verdict.findings);
    return (failed.empty() ? "all checks hold"
                           : (verdict.exit_status() == 1 ? "failed: " : "could not check: ") + join(failed, " "))
        .substr(0, 80);
}

}  // namespace imagebake::verifier
