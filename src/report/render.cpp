#include "report/render.h"

#include <fmt/core.h>

namespace imagebake {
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
    for (const auto& install : packages) {
        list.push_back({{"name", install.package.name},
                        {"version", install.package.version},
                        {"architecture", install.package.arch},
                        {"replaces", install.replaces ? Json(install.replaces->str()) : Json()},
                        {"source", install.source},
                        {"download_size", install.download_size},
                        {"installed_size", install.installed_size},
                        {"reason", install.reason}});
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
    for (const auto& install : packages) {
        rows.push_back({(install.replaces ? "~ " : "+ ") + install.package.str(), human_size(install.installed_size),
                        install.reason + (install.replaces ? "; replaces " + install.replaces->str() : "")});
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

}  // namespace imagebake
