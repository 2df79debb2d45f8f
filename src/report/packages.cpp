#include "report/packages.h"

#include <fmt/core.h>

#include "report/table.h"

namespace imagebake {
namespace {

Json package_json(const Package& package) {
    return {{"name", package.name}, {"version", package.version}, {"architecture", package.arch}};
}

Strings install_row(const Install& install) {
    const auto& [name, version, arch] = install.package;
    const auto advisories = install.advisories.empty() ? "" : " (" + join_some(install.advisories, 3) + ")";
    const auto size = human_size(install.installed_size);
    if (!install.replaces) return {"+ " + install.package.str(), size, install.reason + advisories};
    return {fmt::format("~ {} {} -> {}", name, install.replaces->version, version), size,
            (install.is_downgrade ? "a downgrade: " : "") + install.reason + advisories};
}

std::vector<Strings> package_rows(const Transaction& packages) {
    std::vector<Strings> rows;
    rows.reserve(packages.removals.size() + packages.installs.size());
    for (const auto& removal : packages.removals)
        rows.push_back({"- " + removal.package.str(), human_size(removal.installed_size), removal.reason});
    for (const auto& install : packages.installs) rows.push_back(install_row(install));
    for (const auto& name : packages.unhold) {
        if (!contains(packages.hold, name)) rows.push_back({"~ " + name, "", "is no longer held"});
    }
    for (const auto& name : packages.hold) rows.push_back({"= " + name, "", "is held at its version"});
    return rows;
}

}  // namespace

std::string packages_summary(Transaction packages) {
    Strings dependencies;
    std::uint64_t size = 0;
    // A fix of security, or a downgrade, is news whatever brought it.
    const auto is_folded = [](const Install& install) {
        return install.is_dependency && install.advisories.empty() && !install.is_downgrade;
    };
    for (auto& install : packages.installs) {
        if (is_folded(install)) {
            dependencies.push_back(install.package.name);
            size += install.installed_size;
        } else if (std::erase(packages.hold, install.package.name) > 0) {
            std::erase(packages.unhold, install.package.name);
            install.reason += "; held";
        }
    }
    std::erase_if(packages.installs, is_folded);
    auto rows = package_rows(packages);
    if (!dependencies.empty()) {
        rows.push_back({"+ " + count_of(dependencies.size(), "more package"), human_size(size),
                        "needed by those: " + join_some(dependencies, 4)});
    }
    return table(rows, "  ");
}

std::string transaction_text(const Transaction& packages) {
    std::uint64_t download = 0;
    for (const auto& install : packages.installs) download += install.download_size;
    auto heading =
        fmt::format("Install {} ({} to fetch)", count_of(packages.installs.size(), "package"), human_size(download));
    if (!packages.removals.empty()) heading += fmt::format(", and remove {}", packages.removals.size());
    if (packages.installs.empty())
        heading =
            packages.removals.empty() ? "Change the holds" : "Remove " + count_of(packages.removals.size(), "package");
    return heading + ":\n" + table(package_rows(packages), "  ");
}

std::string kept_back_text(const Transaction& packages) {
    std::vector<Strings> rows;
    rows.reserve(packages.kept_back.size());
    Strings routine;
    for (const auto& kept : packages.kept_back) {
        if (kept.reason == routine_update) {
            routine.push_back(kept.package.name);
        } else {
            rows.push_back(
                {fmt::format("{} {} -> {}", kept.package.name, kept.package.version, kept.on_offer), kept.reason});
        }
    }
    if (!routine.empty()) rows.push_back({join_some(routine, 4), routine_update});
    return rows.empty() ? "" : "On offer, and not taken:\n" + table(rows, "  ");
}

std::string hooks_packages_text(const std::vector<BakedPackage>& changes) {
    std::vector<Strings> rows;
    for (const auto& [change, hook] : changes) {
        if (hook.empty()) continue;
        auto text = fmt::format("~ {} {} -> {}", change.name, change.before, change.after);
        if (change.before.empty()) text = fmt::format("+ {} {}", change.name, change.after);
        if (change.after.empty()) text = fmt::format("- {} {}", change.name, change.before);
        rows.push_back({text, "by hook " + hook});
    }
    return table(rows, "  ");
}

Json transaction_fields(const Transaction& packages) {
    Json fields{{"packages", Json::array()},
                {"removals", Json::array()},
                {"holds", packages.hold},
                {"lifted_holds", packages.unhold},
                {"kept_back", Json::array()}};
    const auto add = [&](const char* list, const Package& package, const Json& more) {
        fields[list].push_back(package_json(package));
        fields[list].back().update(more);
    };
    for (const auto& install : packages.installs) {
        add("packages", install.package,
            {{"replaces", install.replaces ? Json(install.replaces->str()) : Json()},
             {"old_version", install.replaces ? Json(install.replaces->version) : Json()},
             {"source", install.source},
             {"download_size", install.download_size},
             {"installed_size", install.installed_size},
             {"advisories", install.advisories},
             {"reason", install.reason}});
    }
    for (const auto& removal : packages.removals)
        add("removals", removal.package, {{"installed_size", removal.installed_size}, {"reason", removal.reason}});
    for (const auto& kept : packages.kept_back)
        add("kept_back", kept.package,
            {{"on_offer", kept.on_offer}, {"advisories", kept.advisories}, {"reason", kept.reason}});
    return fields;
}

Json package_changes_json(const std::vector<BakedPackage>& changes) {
    auto list = Json::array();
    const auto version = [](const std::string& text) { return text.empty() ? Json() : Json(text); };
    for (const auto& [change, hook] : changes) {
        list.push_back({{"name", change.name},
                        {"architecture", change.arch},
                        {"old", version(change.before)},
                        {"new", version(change.after)},
                        {"by", hook.empty() ? "packages" : "hook " + hook}});
    }
    return list;
}

}  // namespace imagebake
