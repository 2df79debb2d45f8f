#include "verifier/report.h"

#include "support/testing.h"
#include "system/nft.h"
#include "trial/boot_test.h"

namespace imagebake::verifier {

TEST_CASE("'could not check' is never a pass") {
    Verdict verdict{
        "p", "6", {{Outcome::pass, "", "", "a"}, {Outcome::warn, "", "", "b"}, {Outcome::waived, "", "", "c"}}};
    CHECK(summary_line(verdict) == "imagebake-verify: PASS (warn: b) (waived: c)");
    verdict.findings.push_back({Outcome::could_not_check, "", "", "d"});
    CHECK((verdict.exit_status() == 2 && summary_line(verdict).starts_with("imagebake-verify: FAIL d")));
    verdict.findings.push_back({Outcome::fail, "", "", std::string(100, 'e')});
    CHECK((verdict.exit_status() == 1 && problem_detector_line(verdict).size() == 80));

    const auto line = "imagebake-report: " + status_document(verdict).dump() + "\r\n";
    CHECK_FALSE(findings_on_console(line.substr(0, 50) + "[ 1.0] a kernel message\r\n"));
    CHECK(failed_checks(findings_on_console("noise\r\n" + line).value()) == failed_checks(verdict.findings));
}

TEST_CASE("recorded traffic is no drift, and a changed network is") {
    const auto fingerprint = [](const std::string& flags, const std::string& element, int handle) {
        return table_fingerprint(parse_json(
            fmt::format(R"([{{"set": {{"handle": {}, "flags": ["{}"], "elem": ["{}"]}}}}])", handle, flags, element)));
    };
    CHECK(fingerprint("timeout", "a", 1) == fingerprint("timeout", "b", 2));
    CHECK(fingerprint("interval", "a", 1) != fingerprint("interval", "b", 1));
}

}  // namespace imagebake::verifier
