#include "core/finding.h"

#include <fmt/core.h>

#include <array>

#include "core/text.h"

namespace imagebake {
namespace {

constexpr std::array<std::string_view, 6> outcome_names{"pass",   "warn",          "fail", "could-not-check",
                                                        "waived", "not-applicable"};

}  // namespace

std::string_view name_of(Outcome outcome) { return outcome_names.at(static_cast<std::size_t>(outcome)); }

Finding finding_of(const Strings& faults, std::string fine, std::string remedy, Outcome severity) {
    if (faults.empty()) return {Outcome::pass, std::move(fine)};
    return {.outcome = severity, .detail = join_some(faults, 40, "\n"), .remedy = std::move(remedy)};
}

Finding weigh(const Faults& faults, std::string fine) {
    const auto fails = [](const Fault& fault) { return fault.severity == Outcome::fail; };
    const auto severity = std::any_of(faults.begin(), faults.end(), fails) ? Outcome::fail : Outcome::warn;
    Strings details;
    Strings remedies;
    std::vector<Problem> causes;
    for (const auto& fault : faults) {
        const auto& [message, hint, where] = fault.problem;
        details.push_back(where.empty() ? message : fmt::format("{}: {}", where.str(), message));
        if (!contains(remedies, hint)) remedies.push_back(hint);
        if (fault.severity == severity && causes.size() < 40) causes.push_back(fault.problem);
    }
    auto finding = finding_of(details, std::move(fine), join_some(remedies, 40, "\n"), severity);
    finding.causes = std::move(causes);
    return finding;
}

std::vector<Problem> warnings_of(const Findings& findings) {
    std::vector<Problem> warnings;
    for (const auto& finding : findings) {
        if (finding.outcome != Outcome::warn) continue;
        append(warnings, finding.causes);
        if (finding.causes.empty()) warnings.push_back({finding.detail, finding.remedy});
    }
    return warnings;
}

Strings failed_checks(const Findings& findings) {
    Strings names;
    for (const auto& finding : findings) {
        if (!finding.holds()) names.push_back(finding.check);
    }
    return names;
}

std::string findings_text(const Findings& findings) {
    constexpr std::array<std::string_view, 6> marks{"ok", "WARN", "FAIL", "UNKNOWN", "waived", "n/a"};
    const auto indent = "\n" + std::string(28, ' ');
    std::string text;
    for (const auto& finding : findings) {
        auto body = finding.detail;
        if (!finding.remedy.empty()) body += "\nremedy: " + finding.remedy;
        text += fmt::format("{:<8}{:<20}{}\n", marks.at(static_cast<std::size_t>(finding.outcome)), finding.check,
                            replace_all(body, "\n", indent));
    }
    return printable(text);
}

Json findings_json(const Findings& findings) {
    auto checks = Json::array();
    for (const auto& finding : findings) {
        checks.push_back({{"name", finding.check},
                          {"outcome", name_of(finding.outcome)},
                          {"detail", finding.detail},
                          {"remedy", finding.remedy}});
    }
    return checks;
}

Findings findings_from_json(const Json& checks) {
    Findings findings;
    for (const auto& check : checks) {
        const auto* known = std::find(outcome_names.begin(), outcome_names.end(), check.value("outcome", ""));
        const auto outcome = known == outcome_names.end() ? Outcome::could_not_check
                                                          : static_cast<Outcome>(known - outcome_names.begin());
        findings.push_back({outcome, check.value("detail", ""), check.value("remedy", ""), check.value("name", "")});
    }
    return findings;
}

}  // namespace imagebake
