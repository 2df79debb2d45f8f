#include "cli/session.h"

#include <fmt/core.h>
#include <unistd.h>

#include "bake/materials.h"
#include "guest/host_support.h"
#include "host/locations.h"
#include "plan/obstacles.h"

namespace imagebake {
namespace {

bool needs_v3(const System& system) {
    const auto is_v2 = [](const Package& package) { return package.arch == "x86_64_v2"; };
    return system.arch == Arch::x86_64 && value_of(system.os_release, "PLATFORM_ID") == "platform:el10" &&
           std::none_of(system.packages.begin(), system.packages.end(), is_v2);
}

void refuse_reckless(const Profile& profile) {
    if (const auto problem = reckless_enforcement(profile)) throw Error(ExitStatus::bad_input, {*problem});
}

Content verifier_for(Arch arch) {
    if (fs::exists(verifier_program(arch))) return Content::of_file(verifier_program(arch));
    throw host_failure(
        fmt::format("this imagebake was built without a verifier for {}", name_of(arch)),
        fmt::format("install g++-{}-linux-gnu, then configure and build again", replace_all(name_of(arch), "_", "-")));
}

}  // namespace

ProfileLibrary shipped_profiles() { return ProfileLibrary(data_directory() / "profiles"); }

void check_before_starting(const Options& options, const fs::path& output) {
    const auto provisional = shipped_profiles().check(options.choice);
    // Without a profile, the image's manifest may yet name the CNI.
    if (!options.choice.profile.empty()) refuse_reckless(provisional);
    std::vector<fs::path> taken;
    for (const auto& path : {options.image, output, fs::path(options.choice.profile)}) {
        if (!path.empty()) taken.push_back(fs::weakly_canonical(fs::absolute(path)));
    }
    for (const auto& file :
         {options.report, options.sbom, options.junit, options.write_lock, options.boot.console_log}) {
        if (file.empty() || fs::is_other(file)) continue;
        const auto path = fs::weakly_canonical(fs::absolute(file));
        if (contains(taken, path))
            throw bad_input(file.string() + " is named for two purposes", "give each file its own name");
        if (fs::is_directory(path) || access(path.parent_path().c_str(), W_OK) != 0)
            throw bad_input("cannot write " + file.string(), "name a file in a directory that exists and is writable");
        taken.push_back(path);
    }
}

Session::Session(const Options& options, const InputDisk& input, const Scratch& scratch)
    : options_(options),
      scratch_(scratch),
      overlay_(make_overlay(input.path, input.format, input.size + options.grow, scratch)) {
    {
        const log::Step step("Start the appliance");
        kvm_ = appliance_.emplace(overlay_, scratch, options.accelerator).uses_kvm();
    }
    const log::Step step(options.grow == 0 ? "Mount the image" : "Mount and grow the image");
    guest_.emplace(*appliance_, scratch);
    if (options.grow != 0) guest_->grow_root();
}

BootModes Session::boot_modes(Arch arch) {
    return {has_uefi_loader(*guest_, arch), arch == Arch::x86_64 && guest_->has_boot_code()};
}

DiskBus Session::disk_bus(const System& system) {
    if (options_.boot.bus) return *options_.boot.bus;
    std::vector<ModuleName> cloud_drivers;
    if (system.manifest) {
        const auto profile = shipped_profiles().resolve_baked({}, system.manifest->name, system.manifest->profile);
        for (const auto& driver : profile.initramfs) cloud_drivers.push_back(driver.what);
    }
    InitramfsReader initramfs(*guest_, scratch_);
    return choose_bus(cloud_drivers, [&](const ModuleName& driver) {
        return std::any_of(system.kernels.begin(), system.kernels.end(), [&](const Kernel& kernel) {
            return kernel.is_default &&
                   has_early_driver(kernel, system.module_indexes.at(kernel.release), initramfs, driver);
        });
    });
}

System Session::read_system() {
    const log::Step step("Read the system");
    auto system = imagebake::read_system(*guest_, scratch_);
    if (system.arch != host_arch) guest_->emulate(system.arch, find_emulator(system.arch).value_or(""));
    return system;
}

Recipe Session::recipe_for(const System& system) {
    const auto library = shipped_profiles();
    const auto& choice = options_.choice;
    Recipe recipe{{}, {}, options_.kernels, options_.script_timeout};
    const bool from_manifest = choice.profile.empty() && system.manifest;
    std::string evidence = from_manifest ? "from the image's manifest" : "as asked";
    if (from_manifest) {
        recipe.profile = library.resolve_baked(choice, system.manifest->name, system.manifest->profile);
    } else if (library.needs_detection(choice)) {
        const auto detected = library.detect(
            system.os_release, texts(system.packages, [](const Package& package) { return package.name; }));
        recipe.profile = library.resolve(choice, detected.name);
        evidence =
            (choice.profile.empty() ? "" : "on top of " + detected.name + ", ") + "detected by " + detected.evidence;
    } else {
        recipe.profile = library.resolve(choice);
    }
    const auto& profile = recipe.profile;
    log::info(fmt::format("{}, {}, {}", system.pretty_name(), name_of(system.arch),
                          count_of(system.kernels.size(), "kernel")));
    log::info(fmt::format("profile {}{} ({})", profile.name,
                          profile.components.empty() ? "" : " with " + join(profile.components), evidence));
    if (!profile.suits(system.os_release)) {
        const auto fields =
            texts(profile.applies_to, [](const auto& field) { return field.first + " " + join(field.second, " or "); });
        throw bad_input(fmt::format("profile {} is for another distribution ({}), and this image is {}", profile.name,
                                    join(fields), system.pretty_name()),
                        "leave out --profile, or 'extends:' in your own, to have it detected");
    }
    const bool was_enforcing =
        from_manifest && system.manifest->profile.value(Json::json_pointer("/firewall/mode"), Json()) == "enforce";
    if (!was_enforcing) refuse_reckless(profile);
    recipe.materials = gather_materials(profile, scratch_);
    if (from_manifest) carry_over(*system.manifest, recipe.materials);
    return recipe;
}

void Session::require_programs_run(const System& system) const {
    if (system.arch != host_arch) {
        if (find_emulator(system.arch)) return;
        throw host_failure(
            fmt::format("the programs of this {0} image need a static qemu-{0} to run here", name_of(system.arch)),
            "sudo apt-get install qemu-user-static");
    }
    if (!needs_v3(system)) return;
    if (const auto obstacle = obstacle_to_v3(kvm_)) throw Error(ExitStatus::host_failed, {*obstacle});
}

void Session::close() {
    guest_->unmount();
    appliance_->shut_down();
    guest_.reset();
    appliance_.reset();
}

Preparation::Preparation(const Options& options, Session& session, const Scratch& scratch) {
    auto system = session.read_system();
    recipe = session.recipe_for(system);
    recipe.materials.verifier = verifier_for(system.arch);
    {
        const log::Step step("Plan");
        plan = baker.emplace(session.guest(), scratch, recipe, std::move(system)).plan();
        relabel = baker->mislabelled(plan);
    }
    // The guest's own nft checks the ruleset, unless the image is foreign.
    const bool runs_programs =
        baker->system().arch == host_arch || !plan.requests.empty() || !plan.hooks.empty() || options.packages.lock;
    if (options.command == CommandName::apply && runs_programs) session.require_programs_run(baker->system());
    if (!plan.requests.empty() || options.packages.lock) supply(options, session, scratch);
    space = space_needed(session.guest().filesystems(), plan.steps, packages,
                         largest_initramfs(session.guest(), baker->system().kernels));
}

void Preparation::supply(const Options& options, Session& session, const Scratch& scratch) {
    const auto& system = baker->system();
    std::optional<Supplier> supplier;
    {
        const log::Step step("Find packages");
        packages =
            supplier
                .emplace(options.packages, recipe.profile, session.guest(), system.database, system.os_release, scratch)
                .solve(plan.requests);
        plan = baker->plan(packages);
    }
    const bool all_here =
        std::none_of(packages.begin(), packages.end(), [](const Install& install) { return install.file.empty(); });
    if (options.command != CommandName::apply && options.write_lock.empty() && !all_here) return;
    const log::Step step((all_here ? "Verify " : "Fetch and verify ") + count_of(packages.size(), "package"));
    supplier->fetch(packages);
    if (!options.write_lock.empty()) lock = supplier->pin(packages);
}

}  // namespace imagebake
