#include "system/scene.h"

#include <fmt/core.h>

#include "core/layout.h"
#include "system/units.h"

namespace imagebake {
namespace {

/// One place at which a sign was seen.
struct Sighting {
    Place where;
    std::string text;
    std::string found{};  // the key, argument, option, unit or mount point, for the remedy
};
using Sightings = std::vector<Sighting>;

bool matches_any(const Strings& patterns, const std::string& text) {
    return std::any_of(patterns.begin(), patterns.end(), [&](const auto& glob) { return glob_matches(glob, text); });
}

/// With single spaces, and none around an equals sign, so that one pattern fits however the line was typed.
std::vector<ConfigLine> lines_like(const GuestReader& files, const GuestPath& file, const Strings& patterns) {
    auto found = config_lines(files, file);
    std::erase_if(found, [&](const ConfigLine& line) {
        return !matches_any(patterns, replace_all(replace_all(join(words(line.text), " "), " =", "="), "= ", "="));
    });
    return found;
}

Sightings see_files(const Scene& scene, const Sign& sign, const std::string& pattern) {
    Sightings seen;
    for (const auto& path : scene.files.glob(pattern)) {
        if (sign.patterns.empty()) seen.push_back({.where = {path.str()}, .text = "it is there"});
        if (sign.patterns.empty()) continue;
        for (const auto& line : lines_like(scene.files, path, sign.patterns))
            seen.push_back({.where = line.where, .text = fmt::format("'{:.200}'", line.text)});
    }
    return seen;
}

/// What such a file holds may be secret, and is not quoted.
Sightings see_leftovers(const Scene& scene, const Sign& sign, const std::string& pattern) {
    const std::string text = "it is part of the image";
    Sightings seen;
    for (const auto& path : scene.files.glob(pattern)) {
        const auto info = scene.files.lstat(path).value_or(FileInfo{});
        if (info.type != FileType::file || info.size == 0 || !scene.came_with_image(path)) continue;
        if (sign.patterns.empty()) seen.push_back({.where = {path.str()}, .text = text});
        if (sign.patterns.empty()) continue;
        for (const auto& line : lines_like(scene.files, path, sign.patterns))
            seen.push_back({.where = line.where, .text = text});
    }
    return seen;
}

Sightings see_sysctl(const Scene& scene, const Sign& sign, const SysctlKey& key) {
    const auto line = scene.sysctl(key);
    const auto fields = line ? words(line->value) : Strings();
    if (!line || fields.empty()) return {};
    const auto value = join(fields, " ");
    const bool is_low = sign.below && parse_number(fields[0]).value_or(*sign.below) < *sign.below;
    if (!is_low && !matches_any(sign.patterns, value)) return {};
    return {{.where = line->where, .text = fmt::format("'{} = {}'", key.str(), value), .found = key.str()}};
}

Sightings see_arguments(const Scene& scene, const std::string& pattern) {
    Sightings seen;
    for (const auto& kernel : scene.kernels) {
        for (const auto& word : words(replace_all(kernel.command_line, "\"", ""))) {
            if (glob_matches(pattern, word)) seen.push_back({kernel.entry, "the argument '" + word + "'", word});
        }
    }
    return seen;
}

Sightings see_lacking_options(const Scene& scene, const Strings& options) {
    Sightings seen;
    for (const auto& kernel : scene.kernels) {
        const auto& release = kernel.release.str();
        auto file = "/boot"_guest / ("config-" + release);
        if (!scene.files.stat(file)) file = kernel.release.module_directory() / "config";
        const auto config = scene.files.read(file);
        if (!config) {
            seen.push_back({.where = {"/boot/config-" + release}, .text = "the kernel's configuration is missing"});
            continue;
        }
        auto lacking = options;
        std::erase_if(lacking, [&](const auto& option) { return has(*config, "\nCONFIG_" + option + "="); });
        if (!lacking.empty()) seen.push_back({.where = {file.str()}, .text = "the kernel lacks " + join(lacking)});
    }
    return seen;
}

Sightings see_mount_options(const Scene& scene, const Sign& sign, const GuestPath& path) {
    const auto* entry = mount_holding(scene.mounts, scene.files.resolve(path));
    if (entry == nullptr) return {};
    const auto& point = entry->mount_point.str();
    Sightings seen;
    for (const auto& option : entry->options) {
        if (matches_any(sign.patterns, option))
            seen.push_back({entry->where, fmt::format("{} is mounted {}", point, option), point});
    }
    return seen;
}

Sightings see_swaps(const Scene& scene, const std::string& pattern) {
    Sightings seen;
    for (const auto& swap : scene.swaps) {
        if (glob_matches(pattern, swap.source)) seen.push_back({swap.where, swap.source + " is swap", swap.source});
    }
    return seen;
}

Sightings see_subject(const Scene& scene, const Sign& sign, const std::string& subject) {
    switch (sign.kind) {
        case Sign::Kind::sysctl: return see_sysctl(scene, sign, SysctlKey(subject));
        case Sign::Kind::argument: return see_arguments(scene, subject);
        case Sign::Kind::file: return see_files(scene, sign, subject);
        case Sign::Kind::leftover: return see_leftovers(scene, sign, subject);
        case Sign::Kind::mount: return see_mount_options(scene, sign, GuestPath(subject));
        case Sign::Kind::swap: return see_swaps(scene, subject);
        case Sign::Kind::enabled:
            if (const auto link = starting_link(scene.files, subject))
                return {{{link->str()}, subject + " is enabled", subject}};
            break;
        case Sign::Kind::masked:
            if (is_masked(scene.files, subject))
                return {{{(GuestPath(layout::units) / subject).str()}, subject + " is masked", subject}};
            break;
        case Sign::Kind::missing:
            if (scene.files.glob(subject).empty()) return {{{subject}, "it is missing", subject}};
            break;
        case Sign::Kind::kernel_lacks: break;
    }
    return {};
}

Sightings see(const Scene& scene, const Sign& sign) {
    if (sign.kind == Sign::Kind::kernel_lacks) return see_lacking_options(scene, sign.subjects);
    Sightings seen;
    for (const auto& subject : sign.subjects) append(seen, see_subject(scene, sign, subject));
    return seen;
}

Sightings see_hazard(const Scene& scene, const Hazard& hazard) {
    if (hazard.when.empty()) return {};
    const auto is_seen = [&](const Sign& sign) { return !see(scene, sign).empty(); };
    auto seen = see(scene, hazard.when.front());
    const bool holds = !seen.empty() && std::all_of(hazard.when.begin() + 1, hazard.when.end(), is_seen) &&
                       std::none_of(hazard.unless.begin(), hazard.unless.end(), is_seen);
    return holds ? seen : Sightings();
}

Fault fault_of(const Hazard& hazard, const Sighting& sighting) {
    const auto& file = sighting.where.name;
    auto remedy = replace_all(hazard.remedy, "{file}", as_argument(file, "FILE"));
    // A kernel argument whose value cannot be pasted safely is named by a pattern.
    const auto& found = sighting.found;
    const auto pattern = has(found, "=") ? as_argument(found.substr(0, found.find('=')), "NAME") + "=*" : "IT";
    remedy = replace_all(remedy, "{found}", as_argument(found, pattern));
    return {.problem = {.message = sighting.text + ": " + hazard.why.reason,
                        .hint = fmt::format("{}; or accept it with drop: {{hazards: [{}]}}", remedy, hazard.name),
                        .where = sighting.where},
            .severity = hazard.fails ? Outcome::fail : Outcome::warn};
}

}  // namespace

Faults find_hazards(const Scene& scene, const std::vector<Hazard>& hazards, std::string_view check) {
    constexpr std::size_t most_places = 8;
    Faults faults;
    for (const auto& hazard : hazards) {
        if (hazard.check != check) continue;
        try {
            Strings places;
            for (const auto& sighting : see_hazard(scene, hazard)) {
                if (places.size() == most_places || contains(places, sighting.where.str() + sighting.text)) continue;
                places.push_back(sighting.where.str() + sighting.text);
                faults.push_back(fault_of(hazard, sighting));
            }
        } catch (const Error& error) {
            // What could at worst have warned does not fail a system by being unreadable.
            if (hazard.fails || error.status() != ExitStatus::bad_input) throw;
            faults.push_back({.problem = {fmt::format("could not look for {}: {}", hazard.name, error.message()),
                                          fmt::format("drop: {{hazards: [{}]}}", hazard.name)}});
        }
    }
    return faults;
}

std::string no_hazard_text(const std::vector<Hazard>& hazards, std::string_view check) {
    const auto count = std::count_if(hazards.begin(), hazards.end(), [&](auto& one) { return one.check == check; });
    return fmt::format("looked for {}, and found none", count_of(static_cast<std::size_t>(count), "known hazard"));
}

}  // namespace imagebake
