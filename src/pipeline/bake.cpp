#include "pipeline/bake.h"

#include "apply/carry_out.h"
#include "checks/verdict.h"
#include "core/interrupt.h"
#include "pipeline/failed_disk.h"
#include "pipeline/planning.h"
#include "places/companions.h"
#include "trial/verdict.h"

namespace imagebake {
namespace {

std::vector<fs::path> paths_of(const std::vector<Companion>& companions) {
    std::vector<fs::path> paths;
    paths.reserve(companions.size());
    for (const auto& companion : companions) paths.push_back(companion.path);
    return paths;
}

/// Before the slow steps, so that a host which cannot boot the image says so early.
std::optional<BootTest> prepare_trial(const Request& request, const Answers& answers, Disk& disk, Result& result) {
    const auto& profile = result.goal.profile;
    const auto choice = request.boot_choice;
    const bool tests_node = choice == BootChoice::node || profile.kubernetes.version || !profile.tests.empty();
    const bool boots = choice != BootChoice::none && (tests_node || choice == BootChoice::boot);
    if (request.wants_hashes || boots) result.boot_modes = disk.boot_modes(result.survey.arch);
    if (!boots) {
        if (!profile.tests.empty())
            result.warnings.push_back({"the profile's tests were not run", "leave out --no-boot-test"});
        return std::nullopt;
    }
    auto options = request.boot;
    if (tests_node) options.order = order_node_test(profile, answers.kubernetes, profile.tests);
    return BootTest(result.survey.arch, result.boot_modes, options);
}

void apply_and_check(const Request& request, Supplies supplies, Workpiece& piece, Result& result) {
    auto& mounted = piece.mounted;
    result.record = carry_out(mounted, piece.baseline,
                              {.plan = result.plan,
                               .goal = result.goal,
                               .answers = supplies.answers,
                               .imports = std::move(supplies.imports),
                               .script_limit = request.script_limit});
    append(result.warnings, result.record.warnings);
    result.checks = judge_as_baked(mounted, piece.baseline, result.goal, supplies.answers);
    append(result.warnings, warnings_of(result.checks));
    result.survey = mounted.survey;
    if (request.wants_hashes) result.contents = contents_as_baked(mounted.guest, mounted.survey);
}

void stage_and_try(const Request& request, const Shipped& shipped, const std::optional<BootTest>& machine,
                   Workpiece& piece, Destination& destination, Result& result) {
    auto& disk = piece.disk;
    const auto bus =
        machine ? choose_disk_bus(result.survey, piece.mounted.initramfs, request.boot, shipped.profiles) : DiskBus{};
    const BakedDisk baked{.base = piece.base.disk,
                          .overlay = disk.overlay(),
                          .is_changed = !result.plan.empty(),
                          .is_erased = disk.has_erased()};
    {
        const Step step(piece.mounted.run, destination.staging_title(baked));
        disk.close();
        result.wrote_output = destination.stage(baked);
    }
    if (!machine) return;
    // The overlay shows the same disk.
    const auto [file, format] =
        destination.bootable().value_or(Bootable{.file = baked.overlay, .format = DiskFormat::qcow2});
    result.boot = machine->try_disk(file, format, disk.size(), bus, piece.mounted.run);
    append(result.warnings, require_boot_passed(*result.boot, result.checks));
}

void publish(const Request& request, BaseImage& base, Destination& destination, Companions& companions, Run& run,
             Result& result) {
    const bool hashes = request.wants_hashes || !request.checksums.empty();
    {
        const auto step = hashes ? std::make_optional<Step>(run, "Hash the images") : std::nullopt;
        result.outputs = destination.artifacts(hashes);
    }
    result.input = base.origin(request.wants_hashes);
    const auto notes = texts(request.companions, [&](const Companion& companion) { return companion.text(result); });
    const auto files = companions.write(notes, result.outputs);
    stop_if_requested();
    base.disk.require_unchanged();
    destination.commit(files);
}

}  // namespace

Result bake(const Request& request, const Workshop& workshop, Run& run) {
    return attempt(run, [&](Result& result) {
        require_sound_choice(request.goal.choice, workshop.shipped.profiles);
        const auto destination = workshop.destination_of(request, run);
        Companions companions(paths_of(request.companions), request.checksums, request.replaces_others, run.scratch());
        std::optional<StagedFile> failed_disk;
        if (!request.failed_disk.empty())
            failed_disk.emplace(request.failed_disk, request.replaces_others, run.scratch());

        const auto base = workshop.source_of(request.image)->fetch(run);
        if (failed_disk) base->disk.refuse_to_replace_backing(failed_disk->name());
        companions.admit(base->disk);
        destination->prepare(base->disk, base->disk.size + request.growth.value_or(0));
        base->start_hashing(request.wants_hashes || request.wants_lock);

        const auto disk = workshop.open(base->disk, request.image.accelerator, request.growth, run);
        Workpiece piece(*base, *disk, run);
        auto supplies = plan_request(request, Purpose::bake, workshop.shipped, piece, result);
        const auto machine = prepare_trial(request, supplies.answers, *disk, result);
        try {
            apply_and_check(request, std::move(supplies), piece, result);
            stage_and_try(request, workshop.shipped, machine, piece, *destination, result);
        } catch (const Error& error) {
            if (failed_disk && keep_failed_disk(*disk, error, *failed_disk, request.image.accelerator, run))
                result.failed_disk = request.failed_disk;
            throw;
        }
        publish(request, *base, *destination, companions, run, result);
    });
}

Result preview(const Request& request, const Workshop& workshop, Run& run) {
    return attempt(run, [&](Result& result) {
        require_sound_choice(request.goal.choice, workshop.shipped.profiles);
        const auto base = workshop.source_of(request.image)->fetch(run);
        base->start_hashing(request.wants_lock);
        const auto disk = workshop.open(base->disk, request.image.accelerator, request.growth, run);
        Workpiece piece(*base, *disk, run);
        (void)plan_request(request, Purpose::preview, workshop.shipped, piece, result);
    });
}

}  // namespace imagebake
