#include "report/junit.h"

#include <pugixml.hpp>
#include <sstream>

#include "core/text.h"

namespace imagebake {
namespace {

/// XML cannot hold control codes at all, so they are spelled out.
void set_attribute(pugi::xml_node node, const char* name, const std::string& value) {
    node.append_attribute(name) = printable(value).c_str();
}

/// Null for an outcome that JUnit counts as a pass.
const char* element_for(Outcome outcome) {
    switch (outcome) {
        case Outcome::fail: return "failure";
        case Outcome::could_not_check: return "error";
        case Outcome::waived:
        case Outcome::not_applicable: return "skipped";
        case Outcome::pass:
        case Outcome::warn: break;
    }
    return nullptr;
}

void add_case(pugi::xml_node suite, const std::string& suite_name, const Finding& finding) {
    auto test = suite.append_child("testcase");
    set_attribute(test, "classname", suite_name);
    set_attribute(test, "name", finding.check);
    const auto body = printable(finding.detail + (finding.remedy.empty() ? "" : "\nremedy: " + finding.remedy));
    if (const auto* element = element_for(finding.outcome)) {
        auto verdict = test.append_child(element);
        set_attribute(verdict, "message", split(finding.detail, '\n').front());
        verdict.text() = body.c_str();
    } else {
        test.append_child("system-out").text() = (std::string(name_of(finding.outcome)) + ": " + body).c_str();
    }
}

}  // namespace

std::vector<Suite> suites_of(const Result& result, const Run& run) {
    std::vector<Suite> suites;
    if (!result.checks.empty()) suites.push_back({"imagebake.check", result.checks});
    if (result.boot) suites.push_back({"imagebake.boot", boot_findings(*result.boot)});
    if (!result.boot && !result.outputs.empty() && !result.failure) {
        suites.push_back(
            {"imagebake.boot",
             {{.outcome = Outcome::not_applicable, .detail = "the image was not booted", .check = "boot"}}});
    }
    const bool shows_failure = !suites.empty() && !failed_checks(suites.back().findings).empty();
    if (result.failure && !shows_failure) {
        const Finding finding{.outcome = Outcome::could_not_check,
                              .detail = run.redact(result.failure->message()),
                              .remedy = run.redact(result.failure->hint()),
                              .check = "run"};
        suites.push_back({"imagebake", {finding}});
    }
    return suites;
}

std::string junit_xml(const std::vector<Suite>& suites) {
    pugi::xml_document document;
    auto declaration = document.append_child(pugi::node_declaration);
    set_attribute(declaration, "version", "1.0");
    set_attribute(declaration, "encoding", "UTF-8");
    auto top = document.append_child("testsuites");
    for (const auto& [name, findings] : suites) {
        auto suite = top.append_child("testsuite");
        set_attribute(suite, "name", name);
        set_attribute(suite, "tests", std::to_string(findings.size()));
        for (const auto& finding : findings) add_case(suite, name, finding);
        for (const auto& [total, element] :
             {std::pair{"failures", "failure"}, {"errors", "error"}, {"skipped", "skipped"}}) {
            const auto count = std::count_if(suite.begin(), suite.end(), [kind = element](pugi::xml_node test) {
                return !test.child(kind).empty();
            });
            set_attribute(suite, total, std::to_string(count));
        }
    }
    std::ostringstream text;
    document.save(text, "  ");
    return text.str();
}

}  // namespace imagebake
