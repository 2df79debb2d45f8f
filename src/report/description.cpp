#include "report/description.h"

#include <fmt/core.h>

#include "core/layout.h"
#include "report/diff.h"
#include "report/private_digest.h"
#include "report/table.h"

namespace imagebake {
namespace {

Description parse_description(const Json& image) {
    Description description{.profile_name = scalar_text(image.at("profile_name")),
                            .is_failed_bake = image.value("failed_bake", false),
                            .profile = image.at("profile"),
                            .labels = image.value("labels", Settings()),
                            .ruleset = image.value("ruleset", ""),
                            .is_whole = image.contains("files")};
    const auto& system = image.at("system");
    for (const auto* key : {"id", "version", "name", "architecture"}) description.system[key] = system.at(key);
    for (const auto& kernel : system.at("kernels")) {
        description.kernels.push_back({.release = kernel.at("release"), .is_default = kernel.at("default")});
        if (kernel.contains("arguments")) description.kernels.back().arguments = kernel["arguments"].get<std::string>();
    }
    if (!description.is_whole) return description;
    for (const auto& item : image.at("packages")) {
        description.packages.push_back(
            {.name = item.at("name"), .version = item.at("version"), .arch = item.at("architecture")});
        if (item.value("held", false)) description.held.insert(description.packages.back().name);
    }
    for (const auto& file : image.at("files")) {
        description.files[path_in_document(file).str()] = file;
        (void)file_summary(file);  // which throws for a malformed one
    }
    description.recipe = scalar_text(image.value("recipe", Json()));
    description.kubernetes = scalar_text(image.value("kubernetes", Json()));
    for (const auto& item : image.value("images", Json::array()))
        description.images.push_back(BakedImage::from_manifest(item));
    for (const auto& item : image.value("programs", Json::array()))
        description.programs[item.at("path")] = {.sha256 = item.at("sha256"), .url = item.at("url")};
    for (const auto& item : image.value("hooks", Json::array()))
        description.hooks.push_back({.name = item.at("name"), .private_digest = item.at("private_digest")});
    description.knows_hooks = image.contains("hooks");
    description.knows_programs = image.contains("programs");
    return description;
}

std::string section(const std::string& title, const std::string& body) {
    return body.empty() ? "" : fmt::format("\n{}\n{}", title, body);
}

}  // namespace

std::string program_summary(const Description::OwnProgram& program) {
    const auto sum = program.sha256.empty() ? "private" : "sha256 " + program.sha256.substr(0, 12);
    return sum + (program.url.empty() ? "" : ", from " + program.url);
}

std::string file_summary(const Json& file) {
    if (file.at("type") == "link")
        return "link to " + file.at(file.contains("target_bytes") ? "target_bytes" : "target").get<std::string>();
    auto text = fmt::format("{} {} {}:{}", scalar_text(file.at("type")), scalar_text(file.at("mode")),
                            scalar_text(file.at("uid")), scalar_text(file.at("gid")));
    if (file.contains("size")) text += ", " + count_of(file["size"], "byte");
    if (file.contains("sha256")) text += ", sha256 " + file["sha256"].get<std::string>().substr(0, 12);
    return text;
}

Description Description::of(const Result& result) {
    const auto& survey = result.survey;
    Description description{.system = {{"id", value_of(survey.os_release, "ID")},
                                       {"version", value_of(survey.os_release, "VERSION_ID")},
                                       {"name", survey.pretty_name()},
                                       {"architecture", name_of(survey.arch)}},
                            .packages = survey.packages->installed(),
                            .held = survey.packages->held(),
                            .is_failed_bake = survey.is_failed_bake,
                            .ruleset = result.contents.ruleset};
    for (const auto& kernel : survey.kernels) {
        description.kernels.push_back({.release = kernel.release.str(),
                                       .is_default = kernel.is_default,
                                       .arguments = join(split_arguments(kernel.command_line), " ")});
    }
    const PrivateDigests digests;
    if (survey.manifest) {
        for (const auto& hook : survey.manifest->hooks)
            description.hooks.push_back({.name = hook.name, .private_digest = digests.of(hook.sha256)});
        description.profile_name = survey.manifest->name;
        description.profile = survey.manifest->profile;
        description.recipe = survey.manifest->recipe.value_or("");
        if (survey.manifest->kubernetes) description.kubernetes = survey.manifest->kubernetes->release;
        const auto labels = description.profile.value("labels", Json::object());
        for (const auto& label : labels.items()) description.labels[label.key()] = scalar_text(label.value());
    }
    for (const auto& entry : result.contents.files) {
        auto& file = description.files[entry.path.str()] = entry_document(entry);
        if (result.contents.private_files.contains(entry.path)) {
            file.erase("sha256");
            file["private_digest"] = digests.of(entry.content.sha256());
        } else if (const auto text = showable_text(entry); text && entry.type == FileType::file) {
            description.public_texts[entry.path.str()] = *text;
        }
    }
    description.images = result.contents.images;
    for (const auto& program : result.contents.programs)
        description.programs[program.entry.path.str()] = {.sha256 = program.public_sha256(), .url = program.url};
    return description;
}

Description Description::parse(std::string_view text, const std::string& name) {
    const auto unusable = [&](const std::string& why) {
        return bad_input(name + " cannot be compared: " + why,
                         "give an image, the report of a bake, or what 'imagebake inspect --json' printed");
    };
    const auto document = parse_json(text);
    if (document.is_discarded()) throw unusable("it is not JSON: " + why_not_json(text));
    if (!document.is_object() || document.value("schema", Json()) != schema_version)
        throw unusable("its schema is not 1");
    if (document.contains("errors")) throw unusable("it tells of a failure");
    try {
        return parse_description(document.contains("image") ? document["image"] : document);
    } catch (const Json::exception& error) {
        const std::string what = error.what();
        throw unusable(what.substr(what.find(' ') + 1));
    }
}

Json Description::document() const {
    Json image{{"schema", schema_version},  {"baked", !profile_name.empty()},
               {"system", system},          {"labels", labels},
               {"packages", Json::array()}, {"profile_name", profile_name.empty() ? Json() : Json(profile_name)},
               {"profile", profile},        {"ruleset", ruleset},
               {"files", Json::array()}};
    image["failed_bake"] = is_failed_bake;
    image["system"]["kernels"] = Json::array();
    for (const auto& [release, is_default, arguments] : kernels)
        image["system"]["kernels"].push_back(
            {{"release", release}, {"default", is_default}, {"arguments", arguments.value_or("")}});
    for (const auto& [name, version, arch] : packages)
        image["packages"].push_back(
            {{"name", name}, {"version", version}, {"architecture", arch}, {"held", held.contains(name)}});
    for (const auto& file : files) image["files"].push_back(file.second);
    image["recipe"] = recipe.empty() ? Json() : Json(recipe);
    image["kubernetes"] = kubernetes.empty() ? Json() : Json(kubernetes);
    image["images"] = Json::array();
    for (const auto& container : images) image["images"].push_back(container.document());
    image["hooks"] = Json::array();
    for (const auto& [name, digest] : hooks) image["hooks"].push_back({{"name", name}, {"private_digest", digest}});
    image["programs"] = Json::array();
    for (const auto& [path, program] : programs)
        image["programs"].push_back({{"path", path}, {"sha256", program.sha256}, {"url", program.url}});
    return image;
}

std::string Description::text() const {
    std::vector<Strings> head{{"System", value_of(system, "name") + ", " + value_of(system, "architecture")},
                              {"Profile", profile_name.empty() ? "none: the image is not baked" : profile_name}};
    if (is_failed_bake) head.push_back({"FAILED", fmt::format("a bake of it failed; {} says why", layout::failure)});
    if (profile.is_object()) {
        const auto components = texts(profile.value("components", Json()), scalar_text);
        if (!components.empty()) head.push_back({"Components", join(components)});
        head.push_back({"Firewall", scalar_text(profile.value("firewall", Json::object()).value("mode", Json()))});
    }
    if (!recipe.empty()) head.push_back({"Recipe", recipe});
    if (!kubernetes.empty()) head.push_back({"Kubernetes", kubernetes});
    if (!hooks.empty()) head.push_back({"Hooks", join(texts(hooks, std::mem_fn(&RunHook::name)))});
    for (const auto& [key, value] : labels) head.push_back({"Label", fmt::format("{}={}", key, value)});

    std::vector<Strings> kernel_rows;
    kernel_rows.reserve(kernels.size());
    for (const auto& [release, is_default, arguments] : kernels)
        kernel_rows.push_back({release + (is_default ? " (default)" : ""), arguments.value_or("")});
    std::vector<Strings> package_rows;
    package_rows.reserve(packages.size());
    for (const auto& [name, version, arch] : packages)
        package_rows.push_back({name, arch, version + (held.contains(name) ? " (held)" : "")});
    std::vector<Strings> file_rows;
    file_rows.reserve(files.size());
    for (const auto& [path, file] : files) file_rows.push_back({path, file_summary(file)});
    std::vector<Strings> image_rows;
    image_rows.reserve(images.size());
    for (const auto& image : images)
        image_rows.push_back({image.reference.key(), image.digest, human_size(image.size)});
    std::vector<Strings> program_rows;
    program_rows.reserve(programs.size());
    for (const auto& [path, program] : programs) program_rows.push_back({path, program_summary(program)});
    std::string rules;
    for (const auto& line : lines(ruleset)) rules += line.empty() ? "" : "  " + line + "\n";

    return table(head) + section("Kernels", table(kernel_rows, "  ")) +
           section("Container images", table(image_rows, "  ")) + section("Programs", table(program_rows, "  ")) +
           section("Baked files", table(file_rows, "  ")) + section("Ruleset", rules) +
           section(fmt::format("Packages ({})", packages.size()), table(package_rows, "  "));
}

}  // namespace imagebake
