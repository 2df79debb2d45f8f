#include "report/render.h"

#include <fmt/core.h>

namespace imagebake {
namespace {

std::string xml_text(std::string_view text) {
    auto escaped = printable(text);
    for (const auto& [letter, entity] : {std::pair{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {"\"", "&quot;"}})
        escaped = replace_all(escaped, letter, entity);
    return escaped;
}

std::string junit_case(const std::string& suite, const Finding& finding) {
    const auto body = xml_text(finding.detail + (finding.remedy.empty() ? "" : "\nremedy: " + finding.remedy));
    const auto* element = finding.outcome == Outcome::fail                                                   ? "failure"
                          : finding.outcome == Outcome::could_not_check                                      ? "error"
                          : finding.outcome == Outcome::waived || finding.outcome == Outcome::not_applicable ? "skipped"
                                                                                                             : nullptr;
    return fmt::format(
        "    <testcase classname=\"{}\" name=\"{}\">{}</testcase>\n", xml_text(suite), xml_text(finding.check),
        element == nullptr ? fmt::format("<system-out>{}: {}</system-out>", name_of(finding.outcome), body)
                           : fmt::format("<{0} message=\"{1}\">{2}</{0}>", element,
                                         xml_text(split(finding.detail, '\n').front()), body));
}

}  // namespace

void print(std::string_view text) {
    const auto safe = printable(text);
    if (std::fwrite(safe.data(), 1, safe.size(), stdout) != safe.size() || std::fflush(stdout) != 0) {
        if (errno != EPIPE) throw system_failure("cannot write the result");
    }
}

std::string table(const std::vector<Strings>& rows, std::string_view indent) {
    std::vector<std::size_t> widths;
    for (const auto& row : rows) {
        widths.resize(std::max(widths.size(), row.size()));
        for (std::size_t i = 0; i + 1 < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
    }
    std::string text;
    for (const auto& row : rows) {
        text += indent;
        for (std::size_t i = 0; i < row.size(); ++i)
            text += i + 1 == row.size() ? row[i] : row[i] + std::string(widths[i] - row[i].size() + 2, ' ');
        text += "\n";
    }
    return text;
}

Json problems_json(const std::vector<Problem>& problems) {
    auto list = Json::array();
    for (const auto& problem : problems)
        list.push_back({{"message", problem.message}, {"hint", problem.hint}, {"where", problem.where}});
    return list;
}

Json packages_json(const Transaction& packages) {
    auto list = Json::array();
    for (const auto& offer : packages) {
        list.push_back({{"name", offer.package.name},
                        {"version", offer.package.version},
                        {"architecture", offer.package.arch},
                        {"replaces", offer.replaces ? Json(offer.replaces->str()) : Json()},
                        {"source", offer.source},
                        {"download_size", offer.download_size},
                        {"installed_size", offer.installed_size},
                        {"reason", offer.reason}});
    }
    return list;
}

Json change_json(const BakedChange& change) {
    return {{"path", change.change.path.str()},
            {"change", name_of(change.change.kind)},
            {"type", name_of(change.change.type)},
            {"by", change.by},
            {"reason", change.reason}};
}

Json system_json(const System& system) {
    auto kernels = Json::array();
    for (const auto& kernel : system.kernels)
        kernels.push_back({{"release", kernel.release.str()}, {"default", kernel.is_default}});
    return {{"id", value_of(system.os_release, "ID")},
            {"version", value_of(system.os_release, "VERSION_ID")},
            {"name", system.pretty_name()},
            {"architecture", name_of(system.arch)},
            {"kernels", kernels}};
}

std::string packages_text(const Transaction& packages) {
    std::vector<Strings> rows;
    for (const auto& offer : packages) {
        rows.push_back({(offer.replaces ? "~ " : "+ ") + offer.package.str(), human_size(offer.installed_size),
                        offer.reason + (offer.replaces ? "; replaces " + offer.replaces->str() : "")});
    }
    return table(rows, "  ");
}

std::string mark_of(Change::Kind kind) {
    return kind == Change::Kind::added ? "+" : kind == Change::Kind::changed ? "~" : "-";
}

Findings boot_findings(const BootResult& result) {
    if (result.findings && !result.findings->empty()) return *result.findings;
    return {{Outcome::fail, result.trouble + ". The console ends:\n" + console_tail(result.console),
             "keep all of it with --console-log; allow more time with --timeout", "boot"}};
}

std::string junit_xml(const std::vector<Suite>& suites) {
    std::string xml = "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n";
    for (const auto& [name, findings] : suites) {
        const auto count = [&all = findings](Outcome outcome) {
            return std::count_if(all.begin(), all.end(),
                                 [&](const auto& finding) { return finding.outcome == outcome; });
        };
        xml += fmt::format("  <testsuite name=\"{}\" tests=\"{}\" failures=\"{}\" errors=\"{}\" skipped=\"{}\">\n",
                           xml_text(name), findings.size(), count(Outcome::fail), count(Outcome::could_not_check),
                           count(Outcome::waived) + count(Outcome::not_applicable));
        for (const auto& finding : findings) xml += junit_case(name, finding);
        xml += "  </testsuite>\n";
    }
    return xml + "</testsuites>\n";
}

}  // namespace imagebake
