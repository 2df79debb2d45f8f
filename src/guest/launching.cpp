// Starting the appliance: the lean one, from its saved state if it is emulated. LIBGUESTFS_PATH names another instead.
#include <fcntl.h>
#include <fmt/core.h>
#include <guestfs.h>
#include <unistd.h>

#include <chrono>
#include <future>

#include "core/interrupt.h"
#include "core/process.h"
#include "guest/appliance.h"
#include "guest/emulated_cpu.h"
#include "guest/hatch.h"
#include "guest/stock_cache.h"
#include "host/digest.h"
#include "host/locations.h"
#include "host/log.h"

namespace imagebake {
namespace {

// Emulation translates a library anew at each address, and pays dearly for the CPU mitigations. The appliance guards
// nothing with them: the image's programs are root in it anyway.
constexpr std::string_view emulation_options = "mitigations=off norandmaps";
// On x86, ACPI is slow too. The stock appliance keeps it all.
constexpr std::string_view lean_x86_options = " acpi=off init_on_alloc=0";

// It takes seconds. This only ends a qemu that hangs, and allows for a host that is very busy.
constexpr std::chrono::minutes state_transfer_limit(5);

/// Where libguestfs keeps the parts of its own appliance.
std::string stock_appliance_path() {
    const std::unique_ptr<guestfs_h, void (*)(guestfs_h*)> handle(
        guestfs_create_flags(GUESTFS_CREATE_NO_CLOSE_ON_EXIT | GUESTFS_CREATE_NO_ENVIRONMENT), guestfs_close);
    if (!handle) throw system_failure("cannot start libguestfs");
    return guestfs_get_path(handle.get());
}

std::string lean_appliance_remedy() {
    return "mend what 'imagebake doctor' or libguestfs-test-tool finds, or use libguestfs's own appliance, which is "
           "slower: export LIBGUESTFS_PATH=" +
           shell_quote(stock_appliance_path());
}

/// The flags for an empty sparse disk.
std::vector<Halves> blank_drive(const std::string& name, const fs::path& file, std::uint64_t size) {
    HostFile(file, O_WRONLY | O_CREAT).resize(size);
    return {{"-drive", fmt::format("if=none,id={},format=raw,cache=unsafe,file={}", name, qemu_option_value(file))},
            {"-device", fmt::format("virtio-blk-pci,drive={0},serial={0}", name)}};
}

/// What libguestfs has found out about qemu, which takes it several runs of it.
void copy_probes(const fs::path& from, const fs::path& to) {
    fs::create_directories(to);
    fs::permissions(to, fs::perms::owner_all);
    for (const auto& file : fs::directory_iterator(from)) {
        if (file.path().filename().string().starts_with("qemu-"))
            fs::copy_file(file, to / file.path().filename(), fs::copy_options::overwrite_existing);
    }
}

fs::path probes_in(const Scratch& scratch) { return scratch.path() / (".guestfs-" + std::to_string(geteuid())); }

void on_console(guestfs_h* /*handle*/, void* watchdog, std::uint64_t /*event*/, int /*callback*/, int /*flags*/,
                const char* text, std::size_t size, const std::uint64_t* /*numbers*/, std::size_t /*count*/) noexcept {
    static_cast<Watchdog*>(watchdog)->hear({text, size});
}

}  // namespace

Appliance::Appliance(const fs::path& overlay, const Scratch& scratch, Accelerator accelerator)
    : scratch_(scratch), hatch_file_(scratch.fresh("hatch.raw")), handle_(nullptr, guestfs_close) {
    if (!environment("LIBGUESTFS_PATH").empty()) {
        with_accelerator(accelerator, [&](bool kvm) { start_stock(overlay, kvm); });
    } else {
        try {
            lean_ = lean_appliance(stock_appliance_path(), scratch);
            with_accelerator(accelerator, [&](bool kvm) { start_lean(overlay, kvm); });
        } catch (const Error& error) {
            stop_if_hopeless(error);
            throw host_failure(error.message(), error.hint().empty() ? lean_appliance_remedy() : error.hint(),
                               error.kind());
        }
    }
    watchdog_->launched();
}

void Appliance::start_lean(const fs::path& overlay, bool kvm) {
    kvm_ = kvm;
    const auto model = model_for_states();
    if (!model) {
        configure(overlay);
        launch();
        return;
    }
    const SavedState saved(lean_.value(), *model, scratch_);
    const auto state = saved.find([&](const fs::path& directory) {
        with_context("cannot save the appliance's state in " + directory.parent_path().string(),
                     "if that disk is full, set XDG_CACHE_HOME to another. Otherwise " + lean_appliance_remedy(),
                     [&] { save_state(*model, directory); });
    });
    try {
        resume(overlay, *model, state);
    } catch (const Error& error) {
        stop_if_hopeless(error);
        saved.discard();
        throw error.within("cannot resume the saved state",
                           "it has been deleted, so try again. If this comes back, " + lean_appliance_remedy());
    }
}

void Appliance::start_stock(const fs::path& overlay, bool kvm) {
    kvm_ = kvm;
    configure(overlay);
    const StockCache cache;
    require(guestfs_set_cachedir(handle_.get(), cache.directory().c_str()) == 0, "configure libguestfs");
    launch();
    cache.seal();
}

void Appliance::configure(const fs::path& overlay, const std::string& more_kernel_options) {
    if (watchdog_) watchdog_->kill_qemu();
    handle_.reset();
    watchdog_ = std::make_unique<Watchdog>(scratch_, kvm_);
    handle_.reset(guestfs_create_flags(GUESTFS_CREATE_NO_CLOSE_ON_EXIT));
    if (!handle_) throw system_failure("cannot start libguestfs");
    auto* g = handle_.get();
    guestfs_set_error_handler(g, nullptr, nullptr);
    guestfs_set_event_callback(g, on_console, GUESTFS_EVENT_APPLIANCE, 0, watchdog_.get());
    const bool tuned = lean_ && !kvm_ && host_arch == Arch::x86_64;
    const auto kernel_options =
        fmt::format("{}{}{}", kvm_ ? "" : emulation_options, tuned ? lean_x86_options : "", more_kernel_options);
    // The libvirt backend would run qemu as another user, who cannot read our scratch directory.
    const bool configured =
        guestfs_set_backend(g, "direct") == 0 && guestfs_clear_backend_setting(g, "force_tcg") >= 0 &&
        guestfs_clear_backend_setting(g, "force_kvm") >= 0 &&
        guestfs_set_backend_setting(g, kvm_ ? "force_kvm" : "force_tcg", "1") == 0 && guestfs_set_network(g, 0) == 0 &&
        guestfs_set_pgroup(g, 1) == 0 && guestfs_set_autosync(g, 0) == 0 &&
        guestfs_set_tmpdir(g, scratch_.path().c_str()) == 0 && guestfs_set_cachedir(g, scratch_.path().c_str()) == 0 &&
        guestfs_set_append(g, kernel_options.c_str()) == 0 &&
        (!lean_ || guestfs_set_path(g, lean_->files.c_str()) == 0) &&
        guestfs_add_drive_opts(g, overlay.c_str(), GUESTFS_ADD_DRIVE_OPTS_FORMAT, "qcow2",
                               GUESTFS_ADD_DRIVE_OPTS_CACHEMODE, "unsafe", -1) == 0;
    require(configured, "configure libguestfs");
    if (tuned) add_flags({{"-cpu", emulated_x86_cpu}});
    // By default the kernel is told not to discard less than 4 KiB, and would leave smaller free blocks as they are.
    add_flags({{"-global", "scsi-hd.discard_granularity=512"}});
    // The spare is for inputs that outgrow the appliance's own disk.
    add_flags(blank_drive("spare", scratch_.fresh("spare.raw"), 1024 * gib));
    add_flags(blank_drive("hatch", hatch_file_, Hatch::size));
    add_flags({{"-pidfile", watchdog_->pid_file()}});
}

void Appliance::add_flags(const std::vector<Halves>& qemu_flags) {
    for (const auto& [flag, value] : qemu_flags)
        require(guestfs_config(handle_.get(), flag.c_str(), value.c_str()) == 0, "configure libguestfs");
}

void Appliance::launch() {
    if (guestfs_launch(handle_.get()) == 0) return;
    stop_if_cut_short("start the appliance");
    if (const auto evidence = watchdog_->kvm_failure(); !evidence.empty()) throw KvmFailed{evidence};
    throw host_failure(
        fmt::format("the libguestfs appliance did not start: {}\n{}", lines(guestfs_last_error(handle_.get())).at(0),
                    last_lines(watchdog_->console(), 8)),
        lean_ ? "" : "mend what 'imagebake doctor' or libguestfs-test-tool finds, or unset LIBGUESTFS_PATH");
}

std::optional<MachineModel> Appliance::model_for_states() {
    // Only this has been tested. And behind a wrapper, there is no telling which qemu runs.
    const bool is_wrapped = !environment("LIBGUESTFS_HV").empty() || !environment("LIBGUESTFS_QEMU").empty();
    if (kvm_ || host_arch != Arch::x86_64 || is_wrapped) return std::nullopt;
    handle_.reset(guestfs_create_flags(GUESTFS_CREATE_NO_CLOSE_ON_EXIT));
    if (!handle_ || guestfs_get_verbose(handle_.get()) != 0) return std::nullopt;  // who debugs wants to see the boot
    const std::unique_ptr<char, decltype(&free)> name(guestfs_get_hv(handle_.get()), free);
    const std::unique_ptr<struct guestfs_version, decltype(&guestfs_free_version)> version(
        guestfs_version(handle_.get()), guestfs_free_version);
    const auto qemu = name ? find_program(name.get()) : std::nullopt;
    if (!qemu || !version) return std::nullopt;
    return MachineModel{
        .qemu = fs::canonical(*qemu),
        .memory_mib = guestfs_get_memsize(handle_.get()),
        .settings = fmt::format("{}.{}.{}{} {}{} {} {}", version->major, version->minor, version->release,
                                version->extra, emulation_options, lean_x86_options, emulated_x86_cpu, Hatch::size)};
}

void Appliance::save_state(const MachineModel& model, const fs::path& directory) {
    // No image is attached, so nothing of one can get into the state.
    const auto blank = scratch_.fresh("blank.qcow2");
    if (run_program({"qemu-img", "create", "-q", "-f", "qcow2", blank, "1M"}).status != 0)
        throw host_failure("cannot make " + blank.string());
    StateTransfer transfer(StateTransfer::Direction::save, directory, model, scratch_);
    // What is written to the root must stay in memory: only that is saved. The first write sets the kernel's timer for
    // writing back, so /init would be too late to put that off.
    configure(blank, " imagebake_save=1 sysctl.vm.dirty_writeback_centisecs=360000");
    add_flags(transfer.qemu_flags());
    watchdog_->allow(state_transfer_limit);

    // This launch never succeeds: it lasts until qemu is killed.
    std::atomic<bool> has_ended{false};
    auto saved = std::async(std::launch::async, [&] {
        const auto kill = [](Watchdog* watchdog) { watchdog->kill_qemu(); };
        const std::unique_ptr<Watchdog, decltype(kill)> at_the_end(watchdog_.get());
        transfer.save(*watchdog_, has_ended);
    });
    (void)guestfs_launch(handle_.get());
    has_ended = true;
    saved.get();
    copy_probes(probes_in(scratch_), directory);
}

void Appliance::resume(const fs::path& overlay, const MachineModel& model, const fs::path& state) {
    const StateTransfer transfer(StateTransfer::Direction::resume, state, model, scratch_);
    configure(overlay);
    add_flags(transfer.qemu_flags());
    copy_probes(state, probes_in(scratch_));
    watchdog_->allow(state_transfer_limit);
    launch();
    const auto seed = sha256(HostFile("/dev/urandom", O_RDONLY).read_at(0, 64));
    const std::chrono::nanoseconds now = std::chrono::system_clock::now().time_since_epoch();
    helper({"wake", seed, std::to_string(now.count())});
}

}  // namespace imagebake
