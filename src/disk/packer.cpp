#include "disk/packer.h"

#include <fmt/core.h>

#include <set>

#include "core/error.h"
#include "core/json.h"
#include "core/text.h"

namespace imagebake {
namespace {

/// The qemu builder lists all that is in its output directory.
bool may_be_disk(const fs::path& file) {
    const auto name = lower(file.filename().string());
    const Strings others{".fd",  ".iso", ".json",   ".log",      ".txt",   ".xml",
                         ".ovf", ".mf",  ".sha256", ".checksum", ".nvram", ".md"};
    return !has(name, "efivars") && !name.starts_with("tpm") &&
           std::none_of(others.begin(), others.end(), [&](const auto& end) { return name.ends_with(end); });
}

Json choose_build(const Json& manifest, const std::string& name, const PackerRun& run) {
    const auto uuid = run.uuid.empty() ? manifest.value("last_run_uuid", "") : run.uuid;
    Json chosen;
    std::set<std::string> names;
    for (const auto& build : manifest.at("builds")) {
        const auto build_name = build.value("name", "");
        const bool named = run.build.empty() || run.build == build_name || run.build.ends_with("." + build_name);
        if (build.value("packer_run_uuid", "") != uuid || !named) continue;
        chosen = build;
        names.insert(build_name);
    }
    if (names.empty()) {
        throw bad_input(fmt::format("{} has no entry for this run{}", name,
                                    run.build.empty() ? "" : " of build '" + run.build + "'"),
                        "put a 'manifest' post-processor before this step, inside the same 'post-processors' block");
    }
    if (names.size() > 1)
        throw bad_input(fmt::format("{} lists several builds: {}", name, join({names.begin(), names.end()})),
                        "choose one with PACKER_BUILD_NAME");
    return chosen;
}

fs::path choose_disk(const Json& build, const std::string& name) {
    if (build.value("files", Json()).empty()) {
        throw bad_input(fmt::format("the {} builder made '{}' in a cloud, and left no disk here to bake",
                                    build.value("builder_type", ""), build.value("artifact_id", "")),
                        "imagebake edits files. Build a local disk (the qemu builder), then bake it, then import it "
                        "(amazon-import, googlecompute-import)");
    }
    Strings disks;
    for (const auto& file : build.at("files")) {
        if (may_be_disk(file.at("name").get<std::string>())) disks.push_back(file.at("name"));
    }
    // The qemu builder names additional disks NAME-1, NAME-2.
    const auto all = disks;
    std::erase_if(disks, [&](const std::string& disk) {
        const auto dash = disk.rfind('-');
        return dash != std::string::npos && parse_number(disk.substr(dash + 1)) && contains(all, disk.substr(0, dash));
    });
    if (disks.size() != 1)
        throw bad_input(fmt::format("{} lists {} for this build", name,
                                    disks.empty() ? "no disk" : "several disks: " + join(disks)),
                        "give the disk's path instead");
    return disks[0];
}

}  // namespace

fs::path disk_in_packer_manifest(std::string_view text, const std::string& name, const PackerRun& run) {
    const auto foreign = [&](const std::string& why) {
        return bad_input(name + " is not a manifest of Packer's: " + why,
                         "parallel builds can garble a shared one; give each source its own");
    };
    const auto manifest = parse_json(text);
    if (manifest.is_discarded()) throw foreign("it is not JSON: " + why_not_json(text));
    try {
        return choose_disk(choose_build(manifest, name, run), name);
    } catch (const Json::exception& error) {
        throw foreign(error.what());
    }
}

}  // namespace imagebake
