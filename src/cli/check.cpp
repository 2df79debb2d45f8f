#include <fmt/core.h>

#include "check/checks.h"
#include "cli/commands.h"
#include "cli/session.h"
#include "host/digest.h"
#include "report/render.h"
#include "report/sbom.h"

namespace imagebake {
namespace {

Findings judge_image(Guest& guest, const System& system, const Recipe& recipe, bool by_manifest,
                     const Scratch& scratch) {
    const log::Step step("Check");
    const auto state = read_state(guest, system, recipe.profile);
    const auto policy = system.manifest ? LabelPolicy::read(guest, scratch) : std::nullopt;
    InitramfsReader initramfs(guest, scratch);
    Subject subject{guest, recipe.profile, system, state, initramfs, recipe.scope, policy ? &*policy : nullptr};
    subject.judged_by_manifest = by_manifest;
    if (!by_manifest) subject.wishes = wishes_for_files(recipe.profile, state, recipe.materials.files);
    return run_checks(subject);
}

}  // namespace

ExitStatus run_check(const Options& options) {
    check_before_starting(options);
    const Scratch scratch;
    Session session(options, open_input(options.image, options.input, scratch), scratch);
    const auto system = session.read_system();
    const auto recipe = session.recipe_for(system);
    const bool by_manifest = recipe.materials.from_manifest && options.choice.with.empty() && !options.choice.firewall;
    if (system.manifest && system.arch == host_arch) session.require_programs_run(system);
    const auto findings = judge_image(session.guest(), system, recipe, by_manifest, scratch);
    const auto failed = failed_checks(findings);

    if (!options.junit.empty()) write_file(options.junit, junit_xml({{"imagebake.check", findings}}));
    if (!options.sbom.empty())
        write_file(options.sbom, dump(sbom_document(system, {options.image.filename(), hash_file(options.image)})));
    if (options.json) {
        print(dump({{"schema", schema_version},
                    {"result", failed.empty() ? "pass" : "fail"},
                    {"baked", system.manifest.has_value()},
                    {"system", system_json(system)},
                    {"profile_name", recipe.profile.name},
                    {"failed", failed},
                    {"checks", findings_json(findings)}}));
    } else {
        print(findings_text(findings) +
              fmt::format("{}: this {} image {} profile {}\n", failed.empty() ? "PASS" : "FAIL",
                          system.manifest ? "baked" : "unbaked",
                          failed.empty() ? "meets" : "fails " + count_of(failed.size(), "check") + " of",
                          recipe.profile.name));
    }
    return failed.empty() ? ExitStatus::ok : ExitStatus::unmet;
}

}  // namespace imagebake
