#include "checks/systemd_opinion.h"

#include "system/units.h"

namespace imagebake {
namespace {

const Strings unit_places{"/etc/systemd/system/*", "/usr/lib/systemd/system/*", "/usr/local/lib/systemd/system/*"};

/// The unit that a file is, or is a drop-in of.
std::optional<UnitName> unit_of_file(const GuestPath& file) {
    const auto directory = file.parent().name();
    const auto name = directory.ends_with(".d") ? directory.substr(0, directory.size() - 2) : file.name();
    const auto unit = UnitName::parse(name);
    return unit && unit->str() == name ? unit : std::nullopt;
}

std::set<UnitName> units_to_judge(const Case& image, const std::vector<GuestPath>& files) {
    std::set<UnitName> units;
    for (const auto& file : files) {
        if (const auto unit = unit_of_file(file)) units.insert(*unit);
    }
    for (const auto& [unit, why] : image.goal.profile.enable) {
        if (why.author == Author::user) units.insert(unit);
    }
    // A drop-in may wait for a unit that an installer brings later. An empty file is a mask too.
    std::erase_if(units, [&](const UnitName& name) {
        const auto unit = read_unit(image.files, name);
        return !unit.file || unit.masked || image.files.head(*unit.file, 1).empty();
    });
    return units;
}

/// A unit may wait, by a condition, for its program to come.
bool awaits_program(const Case& image, const std::string& complaint) {
    const auto fields = words(complaint, " :");  // UNIT: Command PATH is not executable
    const auto name = UnitName::parse(fields.at(0));
    const auto file = name ? read_unit(image.files, *name).file : std::nullopt;
    if (!file || fields.size() < 3) return false;
    const auto all = config_lines(image.files, *file);
    return std::any_of(all.begin(), all.end(), [&](const ConfigLine& line) {
        return line.text.starts_with("Condition") && line.text.ends_with("=" + fields[2]);
    });
}

/// Nothing for a remark about a file that is not the user's.
std::optional<Outcome> weight_of(const Case& image, const std::string& line, const std::vector<GuestPath>& files) {
    if (has(line, " is not executable")) return awaits_program(image, line) ? Outcome::warn : Outcome::fail;
    if (has(line, "Refusing") || has(line, "bad unit file setting")) return Outcome::fail;
    // What it requires may come from a generator.
    if (has(line, "Failed to create")) return Outcome::warn;
    const auto is_about = [&](const GuestPath& file) { return line.starts_with(file.str() + ":"); };
    if (std::none_of(files.begin(), files.end(), is_about)) return std::nullopt;
    return has(lower(line), "ignoring") ? Outcome::fail : Outcome::warn;
}

}  // namespace

Opinion ask_systemd(const OwnFiles& own, const Case& image) {
    const auto files = own.matching(unit_places);
    const auto units = units_to_judge(image, files);
    if (units.empty() || !image.files.stat("/usr/bin/systemd-analyze"_guest)) return std::nullopt;
    // Generators would ask what machine this is. A template is judged as its file.
    const auto names = texts(units, [&](const UnitName& unit) {
        return has(unit.str(), "@.") ? read_unit(image.files, unit).file->str() : unit.str();
    });
    const auto result = own.ask(R"(cd /tmp; systemd-analyze verify --man=no --generators=no -- "$@")", names);
    Faults faults;
    for (const auto& line : lines(result.output)) {
        const auto weight = weight_of(image, line, files);
        if (!weight) continue;
        faults.push_back(
            {.problem = {"systemd says: " + own.quote(line, files), "mend the unit, or bake in what it needs"},
             .severity = *weight});
    }
    if (faults.empty() && !result.succeeded())
        throw unmet("systemd-analyze cannot judge the units: " + own.quote(result.output, files));
    return faults;
}

}  // namespace imagebake
