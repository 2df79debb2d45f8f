#include <fmt/core.h>

#include "cli/commands.h"
#include "cli/session.h"
#include "core/interrupt.h"
#include "disk/output.h"
#include "disk/packer.h"
#include "host/digest.h"
#include "host/locations.h"
#include "profile/document.h"
#include "report/render.h"
#include "report/sbom.h"

namespace imagebake {
namespace {

OutputOptions choose_output(const Options& options) {
    const auto input_format = identify_input(options.image, options.input);
    const auto by_suffix = format_by_suffix(options.output);
    const bool is_only_read = input_format == DiskFormat::raw_xz || input_format == DiskFormat::tar;
    const auto format = options.format.value_or(by_suffix.value_or(is_only_read ? DiskFormat::raw : input_format));
    require_writable_suffix(options.output);
    if (by_suffix && by_suffix != format)
        throw bad_input(fmt::format("the name {} does not fit --format {}", options.output.string(), name_of(format)),
                        "change one of the two");
    if (options.compress && format == DiskFormat::raw)
        throw bad_input("a raw disk cannot be compressed", "leave out --compress, or write a qcow2");
    if (options.in_place && format != input_format)
        throw bad_input("--in-place cannot turn " + name_of(input_format) + " into " + name_of(format),
                        "name the output with -o");
    const auto path = options.in_place         ? options.image
                      : options.output.empty() ? default_output(options.image, input_format, format)
                                               : options.output;
    std::error_code ignored;
    if (!options.in_place && fs::equivalent(path, options.image, ignored))
        throw bad_input("the output is the image itself", "to replace the image, pass --in-place");
    return {path, format, options.compress, options.force || options.in_place};
}

std::string summary(const Preparation& bake, const fs::path& output, bool written) {
    const auto& profile = bake.recipe.profile;
    if (bake.changes_nothing())
        return fmt::format("Nothing to change: the image already meets profile {}. {} {}.\n", profile.name,
                           written ? "Wrote" : "Kept", output.string());

    std::vector<Strings> rows;
    std::map<std::string, std::size_t> opaque;
    Strings reasons;
    std::map<std::string, std::vector<Change>> by_reason;
    for (const auto& [change, by, reason] : bake.baker->changes()) {
        if (by != "plan") ++opaque[by];
        if (by == "plan" && by_reason[reason].empty()) reasons.push_back(reason);
        if (by == "plan") by_reason[reason].push_back(change);
    }
    for (const auto& reason : reasons) {
        const auto& changes = by_reason[reason];
        const auto file = std::find_if(changes.begin(), changes.end(),
                                       [](const Change& change) { return change.type == FileType::file; });
        const auto& shown = file == changes.end() ? changes.back() : *file;
        rows.push_back({mark_of(shown.kind) + " " + shown.path.str() +
                            (changes.size() > 1 ? fmt::format(" (+{})", changes.size() - 1) : ""),
                        reason});
    }
    for (const auto& [by, count] : opaque) rows.push_back({"~ " + count_of(count, "path"), "changed by " + by});
    return fmt::format("Baked {} with profile {}, firewall {}:\n{}{}", output.string(), profile.name,
                       name_of(profile.firewall.mode()), packages_text(bake.packages), table(rows, "  "));
}

Json file_json(const fs::path& name, DiskFormat format, const fs::path& bytes) {
    return {{"path", name.string()},
            {"format", name_of(format)},
            {"size", fs::file_size(bytes)},
            {"sha256", hash_file(bytes)}};
}

Json report_document(const Preparation& bake, const Json& input, const Json& output, BootModes modes,
                     const std::vector<Suite>& suites) {
    const auto& profile = bake.recipe.profile;
    Json report{{"schema", schema_version},
                {"imagebake", IMAGEBAKE_VERSION},
                {"changed", !bake.changes_nothing()},
                {"input", input},
                {"output", output},
                {"architecture", name_of(bake.baker->system().arch)},
                {"boot_mode", modes.str()},
                {"system", system_json(bake.baker->system())},
                {"profile_name", profile.name},
                {"profile", profile_document(profile, Audience::everyone)},
                {"packages", packages_json(bake.packages)},
                {"hooks", texts(bake.plan.hooks, [](const Hook& hook) { return hook.public_name; })},
                {"changes", Json::array()},
                {"checks", findings_json(suites.at(0).findings)},
                {"boot_test", suites.size() > 1 ? findings_json(suites[1].findings) : Json()},
                {"warnings", problems_json(bake.plan.warnings)},
                {"timings", Json::array()}};
    for (const auto& change : bake.baker->changes()) report["changes"].push_back(change_json(change));
    for (const auto& timing : log::timings())
        report["timings"].push_back({{"step", timing.step}, {"seconds", std::round(timing.seconds * 1000) / 1000}});
    return report;
}

}  // namespace

ExitStatus run_apply(Options options) {
    if (!options.packer_manifest.empty()) {
        if (options.output.empty() && !options.in_place)
            throw bad_input("--packer-manifest needs -o",
                            "write outside the builder's directory, which Packer may remove");
        options.image = disk_in_packer_manifest(read_named_file(options.packer_manifest, "Packer's manifest", 64 * mib),
                                                options.packer_manifest,
                                                {environment("PACKER_RUN_UUID"), environment("PACKER_BUILD_NAME")});
    }
    const auto target = choose_output(options);
    check_before_starting(options, target.path);
    const Scratch scratch;
    Output output(target, scratch);
    const auto input = open_input(options.image, options.input, scratch);
    if (contains(input.backing, fs::weakly_canonical(fs::absolute(target.path))))
        throw bad_input("the output is the image's own backing file", "choose another name");
    output.start(input);

    Session session(options, input, scratch);
    Preparation bake(options, session, scratch);
    require_space(bake.space);
    const bool reports = options.json || !options.report.empty();
    const auto arch = bake.baker->system().arch;
    const auto modes = reports || options.boot_test ? session.boot_modes(arch) : BootModes{};
    const auto boot_test = options.boot_test ? std::optional(BootTest(arch, modes, options.boot)) : std::nullopt;

    bake.baker->apply(bake.plan, bake.packages);
    std::vector<Suite> suites{{"imagebake.check", bake.baker->verify()}};
    const auto bus = boot_test ? session.disk_bus(bake.baker->system()) : DiskBus{};
    const auto size = input.size + options.grow;
    const bool writes = !(options.in_place && bake.changes_nothing() && options.grow == 0 && !options.compress &&
                          input.backing.empty());
    {
        const log::Step step(writes ? "Write " + target.path.filename().string() : "Close the image");
        session.close();
        if (writes) output.finish(session.overlay(), size);
    }
    if (boot_test) {
        // A tarball cannot be booted, but the overlay holds the same disk.
        const bool from_overlay = !writes || target.format == DiskFormat::gce;
        const auto result = boot_test->run(from_overlay ? session.overlay() : output.file(),
                                           from_overlay ? DiskFormat::qcow2 : target.format, size, bus, scratch);
        suites.push_back({"imagebake.boot", boot_findings(result)});
    }
    if (!options.junit.empty()) write_file(options.junit, junit_xml(suites));
    if (!failed_checks(suites.back().findings).empty())
        throw unmet("the baked image failed its boot test, and was not published:\n" +
                    trim(findings_text(suites.back().findings)));

    Json report;
    Json written;
    if (reports || !options.sbom.empty()) {
        const log::Step step("Hash the images");
        written = file_json(target.path, target.format, writes ? output.file() : input.given);
        if (reports)
            report =
                report_document(bake, file_json(input.given, input.given_format, input.given), written, modes, suites);
    }
    stop_if_requested();
    input.require_unchanged();
    if (writes) output.publish();
    if (!options.report.empty()) write_file(options.report, dump(report));
    if (!options.sbom.empty())
        write_file(options.sbom,
                   dump(sbom_document(bake.baker->system(), {target.path.filename(), written.at("sha256")})));
    if (!options.write_lock.empty()) write_file(options.write_lock, bake.lock.text());
    print(options.json
              ? dump(report)
              : summary(bake, target.path, writes) + (boot_test ? "It boots to imagebake-verify: PASS.\n" : ""));
    for (const auto& warning : bake.plan.warnings) log::warn(warning);
    return ExitStatus::ok;
}

}  // namespace imagebake
