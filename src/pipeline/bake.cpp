#include "pipeline/bake.h"

#include <fmt/chrono.h>

#include "core/layout.h"
#include "host/digest.h"
#include "host/locations.h"
#include "pipeline/carry_out.h"
#include "pipeline/choose.h"
#include "pipeline/failed_disk.h"
#include "pipeline/image_supply.h"
#include "pipeline/kubeadm.h"
#include "pipeline/open_disk.h"
#include "pipeline/package_sources.h"
#include "pipeline/planning.h"
#include "pipeline/publisher.h"
#include "pipeline/verdict.h"
#include "plan/cautions.h"
#include "plan/node_packages.h"
#include "plan/runtime.h"
#include "plan/wanted.h"

namespace imagebake {
namespace {

Result attempt(const std::function<void(Result&, const Scratch&)>& work) {
    Result result;
    try {
        result.scratch = std::make_unique<Scratch>();
        work(result, *result.scratch);
    } catch (const FailedChecks& failed) {
        result.checks = failed.findings();
        result.failure.emplace(failed);
    } catch (const Error& error) {
        result.failure = error;
    }
    result.timings = log::timings();
    return result;
}

enum class Purpose { preview, bake };

bool has_baked_images(const Survey& survey) { return survey.manifest && !survey.manifest->images.empty(); }

/// Returns the transaction that meets the needs. The packages are fetched where the purpose takes that.
Transaction supply(const Request& request, Purpose purpose, PackageNeeds needed, Image& image, Result& result) {
    std::optional<log::Step> step(std::in_place, "Find packages");
    auto& goal = result.goal;
    const auto sources = sources_to_ask(request.packages, goal, image.survey, needed);
    Supplier supplier(request.packages, goal.profile, sources, image.guest, image.survey.database,
                      image.survey.os_release, image.scratch);
    if (goal.profile.kernel.kind() == KernelChoice::Kind::latest) {
        goal.latest_kernel = supplier.latest_kernel(needed);
        needed = draft_plan(image, goal, std::nullopt).needed;
    }
    auto packages = supplier.solve(with_node_packages(needed, goal.profile, image.survey));
    if (needed.upgrade != Upgrade::none && !request.packages.lock) warn_of_unwatched_packages(supplier, image.survey);
    const auto& installs = packages.installs;
    const bool all_here =
        std::none_of(installs.begin(), installs.end(), [](const Install& install) { return install.file.empty(); });
    const bool needs_files = purpose == Purpose::bake || request.wants_lock || brings_kubeadm(goal, packages);
    if (!needs_files && !all_here) return packages;
    if (!installs.empty())
        step.emplace((all_here ? "Verify " : "Fetch and verify ") + count_of(installs.size(), "package"));
    supplier.fetch(packages);
    if (request.wants_lock) result.lock = supplier.pin(packages);
    return packages;
}

/// Gives the goal its container images, with their digests, and returns what that changes in the store.
StoreChange find_images(const ImageSupply& supply, const Transaction& packages, Image& image, Goal& goal) {
    consult_kubeadm(image, goal, packages);
    const auto& manifest = image.survey.manifest;
    PinnedImages store;
    if (has_baked_images(image.survey)) {
        const log::Step step("Read containerd's store");
        store = read_pinned_images(image.guest);
    }
    supply.look_up(goal.payload.images, store);
    return plan_store(goal.payload.images, manifest, store);
}

/// A lock is also for machines without a network, so all that it names goes into the cache.
void lock_images(const ImageSupply& supply, Result& result) {
    auto unpulled = result.goal.payload.images;
    for (const auto& import : result.plan.images.imports) {
        if (!import.contents.empty())
            std::erase_if(unpulled, [&](const ContainerImage& image) { return image.name() == import.name(); });
    }
    supply.pull(unpulled);
    for (const auto& image : result.goal.payload.images)
        result.lock.images[image.record.reference.key()] = image.record.digest;
}

void plan(const Request& request, Purpose purpose, const OpenDisk& disk, Image& image, Result& result) {
    result.stage = Result::Stage::opened;
    result.survey = image.survey;
    refuse_failed_disk(image.survey);
    auto& goal = result.goal = choose_goal(request.goal, image.survey, image.scratch);
    goal.sources = sources_to_record(request.packages, goal, image.survey);
    goal.verifier = Content::of_file(verifier_program(image.survey.arch));

    std::optional<log::Step> step(std::in_place, "Plan");
    auto draft = draft_plan(image, goal, std::nullopt);
    step.reset();

    const bool installs = draft.awaits_packages || request.packages.lock;
    // The guest's own nft checks the ruleset, unless the image is foreign.
    const bool runs_programs = image.survey.arch == host_arch || installs || draft.plan.runs_programs();
    const bool has_images = goal.needs_containerd() || has_baked_images(image.survey);
    if (has_images || (purpose == Purpose::bake && runs_programs)) disk.require_programs_run(image.survey);
    std::optional<Transaction> packages;
    if (installs) packages = supply(request, purpose, draft.needed, image, result);
    const ImageSupply images(request.packages, image);
    auto store_change = find_images(images, packages.value_or(Transaction()), image, goal);
    if (installs || has_images) draft = draft_plan(image, goal, packages);
    draft.plan.images = std::move(store_change);

    result.plan = complete_plan(image, std::move(draft.plan), request.growth);
    const auto today = fmt::format("{:%Y-%m-%d}", fmt::gmtime(std::time(nullptr)));
    append(result.plan.warnings, end_of_life_warnings(goal.profile.kubernetes, today));
    // A bake warns of what is left once its packages and hooks have run.
    if (purpose == Purpose::preview) append(result.plan.warnings, warnings_of(draft.findings));
    result.stage = Result::Stage::planned;
    require_space(result.plan.space);
    if (purpose == Purpose::bake) images.pull(result.plan.images.imports);
    if (request.wants_lock) lock_images(images, result);
}

/// Before the slow steps, so that a host which cannot boot the image says so early.
std::optional<BootTest> prepare_boot_test(const Request& request, OpenDisk& disk, Result& result) {
    const auto& profile = result.goal.profile;
    const auto choice = request.boot_choice;
    const bool tests_node = choice == BootChoice::node || profile.kubernetes.version || !profile.tests.empty();
    const bool boots = choice != BootChoice::none && (tests_node || choice == BootChoice::boot);
    if (request.wants_hashes || boots) result.boot_modes = disk.boot_modes(result.survey.arch);
    if (!boots) {
        if (!profile.tests.empty())
            result.plan.warnings.push_back({"the profile's tests were not run", "leave out --no-boot-test"});
        return std::nullopt;
    }
    auto options = request.boot;
    if (tests_node) options.order = order_node_test(profile, result.goal.kubernetes, profile.tests);
    return BootTest(result.survey.arch, result.boot_modes, options);
}

/// From the first change to the last judgement.
void make_and_judge(const Request& request, const InputDisk& input, const std::optional<BootTest>& machine,
                    OpenDisk& disk, Image& image, Publisher& publisher, Result& result) {
    auto work = carry_out(image, result.goal, result.plan, request.script_limit);
    result.changes = std::move(work.paths);
    result.package_changes = std::move(work.packages);
    if (result.plan.runs_programs()) {  // which may have made or removed what an `if_exists` asks about
        auto conditions = read_conditions(image.guest, image.guest, result.goal.profile);
        conditions.existed.insert(result.plan.existed.begin(), result.plan.existed.end());
        result.plan.skipped = skipped_files(result.goal.profile, conditions);
    }
    result.checks = judge_as_baked(image, result.goal, result.changes);
    append(result.plan.warnings, warnings_of(result.checks));
    result.survey = image.survey;
    if (request.wants_hashes) result.contents = contents_as_baked(image.guest, image.survey);
    const auto bus = machine ? choose_disk_bus(image.survey, image.initramfs, request.boot) : DiskBus{};

    result.wrote_output = publisher.write(result.plan, input, disk);
    if (!machine) return;
    const auto [file, format] = publisher.bootable(disk);
    result.boot = machine->run(file, format, disk.size(), bus, image.scratch);
    append(result.plan.warnings, require_boot_passed(*result.boot, result.checks));
}

}  // namespace

Result bake(const Request& request) {
    return attempt([&](Result& result, const Scratch& scratch) {
        require_sound_choice(request.goal.choice);
        Publisher publisher(request, scratch);
        std::optional<StagedFile> failed_disk;
        if (!request.failed_disk.empty()) failed_disk.emplace(request.failed_disk, request.replaces_others, scratch);
        const auto input = open_input(request.image.file, request.image.input, scratch);
        if (failed_disk) input.refuse_to_replace_backing(failed_disk->name());
        publisher.start(input, input.size + request.growth.value_or(0));

        OpenDisk disk(input, request.image.accelerator, request.growth, scratch);
        Image image(disk.guest(), scratch, disk.survey());
        plan(request, Purpose::bake, disk, image, result);
        const auto machine = prepare_boot_test(request, disk, result);
        try {
            make_and_judge(request, input, machine, disk, image, publisher, result);
        } catch (const Error& error) {
            if (failed_disk && keep_failed_disk(disk, error, *failed_disk, request.image.accelerator, scratch))
                result.failed_disk = request.failed_disk;
            throw;
        }
        publisher.publish(input, result);
    });
}

Result preview(const Request& request) {
    return attempt([&](Result& result, const Scratch& scratch) {
        require_sound_choice(request.goal.choice);
        const auto input = open_input(request.image.file, request.image.input, scratch);
        OpenDisk disk(input, request.image.accelerator, request.growth, scratch);
        Image image(disk.guest(), scratch, disk.survey());
        plan(request, Purpose::preview, disk, image, result);
    });
}

Result examine(const ImageRequest& request, const GoalRequest& goal, bool wants_hash) {
    return attempt([&](Result& result, const Scratch& scratch) {
        require_sound_choice(goal.choice);
        const auto input = open_input(request.file, request.input, scratch);
        OpenDisk disk(input, request.accelerator, std::nullopt, scratch);
        const auto& survey = result.survey = disk.survey();
        result.stage = Result::Stage::opened;
        result.goal = choose_goal(goal, survey, scratch);
        if ((survey.manifest && survey.arch == host_arch) || result.goal.needs_containerd())
            disk.require_programs_run(survey);

        const bool asks_nothing_new = result.goal.extends_manifest && goal.choice.with.empty() &&
                                      !goal.choice.firewall && !goal.choice.kubernetes;
        result.checks = judge_as_it_is(disk.guest(), survey, result.goal, asks_nothing_new, scratch);
        if (wants_hash) result.contents = read_contents(disk.guest(), survey);
        append(result.checks, failed_disk_findings(survey));
        result.input = {.path = input.given, .format = input.given_format, .size = fs::file_size(input.given)};
        if (!wants_hash) return;
        const log::Step step("Hash the image");
        result.input.sha256 = hash_files({input.given}).at(0);
    });
}

Result inspect(const ImageRequest& request) {
    return attempt([&](Result& result, const Scratch& scratch) {
        const auto input = open_input(request.file, request.input, scratch);
        OpenDisk disk(input, request.accelerator, std::nullopt, scratch);
        result.survey = disk.survey();
        result.stage = Result::Stage::opened;
        if (has_baked_images(result.survey)) disk.require_programs_run(result.survey);
        result.contents = read_contents(disk.guest(), result.survey);
    });
}

Result try_boot(const ImageRequest& request, BootOptions options, const std::optional<ProfileChoice>& node_test) {
    return attempt([&](Result& result, const Scratch& scratch) {
        if (node_test) (void)shipped_profiles().check(*node_test);
        const auto input = open_input(request.file, request.input, scratch);
        // A look inside first: an unbaked image would only be found out at the time limit.
        OpenDisk disk(input, request.accelerator, std::nullopt, scratch);
        result.stage = Result::Stage::opened;
        const auto survey = disk.survey();
        refuse_failed_disk(survey);
        if (!disk.guest().is(FileType::file, GuestPath(layout::verifier)))
            throw unmet("the image is not baked, so no verifier would report", "run 'imagebake apply' first");
        if (node_test) {
            const auto kubernetes = survey.manifest ? survey.manifest->kubernetes : std::nullopt;
            options.order = order_node_test(profile_for({}, survey), kubernetes, profile_for(*node_test, survey).tests);
        }
        const BootTest machine(survey.arch, disk.boot_modes(survey.arch), options);
        InitramfsReader initramfs(disk.guest(), scratch);
        const auto bus = choose_disk_bus(survey, initramfs, options);
        disk.abandon();
        result.boot = machine.run(input.path, input.format, input.size, bus, scratch);
    });
}

}  // namespace imagebake
