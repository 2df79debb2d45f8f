#pragma once

#include <memory>

#include "core/error.h"
#include "core/reader.h"
#include "guest/accelerator.h"
#include "guest/saved_state.h"
#include "guest/watchdog.h"

struct guestfs_h;

namespace imagebake {

/// A running libguestfs appliance with one qcow2 overlay attached. It is the libguestfs adapter.
/// Paths here start at libguestfs's own root, in which the guest is mounted under `guest_root`.
/// Destroying it abandons the disk; keeping the work takes `shut_down`.
class Appliance {
public:
    static constexpr std::string_view guest_root = "/guest";
    static constexpr std::string_view work = "/work";

    Appliance(const fs::path& overlay, const Scratch& scratch, Accelerator accelerator);
    Appliance(const Appliance&) = delete;
    Appliance& operator=(const Appliance&) = delete;
    ~Appliance();

    [[nodiscard]] bool uses_kvm() const { return kvm_; }
    [[nodiscard]] bool is_lean() const { return lean_.has_value(); }
    /// The file behind the disk that `Hatch` uses.
    [[nodiscard]] const fs::path& hatch_file() const { return hatch_file_; }

    /// Runs a function of appliance/helper.sh, outside the guest, and returns what it prints.
    std::string helper(const Strings& call);
    /// Adds a host file to the appliance itself.
    void supply(const fs::path& from, const std::string& to);

    [[nodiscard]] std::optional<FileInfo> lstat(const std::string& path);
    [[nodiscard]] std::string readlink(const GuestPath& path);
    [[nodiscard]] std::string pread(const std::string& path, std::uint64_t offset, std::size_t count);
    [[nodiscard]] Strings list(const std::string& directory);
    [[nodiscard]] std::string label(const std::string& path);
    struct Room {
        std::uint64_t bytes;
        std::uint64_t inodes;
    };
    [[nodiscard]] Room room(const std::string& path);

    void write(const std::string& path, std::string_view data);
    void append(const std::string& path, std::string_view data);
    void set_label(const std::string& path, const std::string& label);
    void shut_down();
    /// Throws if it was the watchdog that ended qemu.
    void stop_if_cut_short(const std::string& action) const;

private:
    // launching.cpp
    void start_lean(const fs::path& overlay, bool kvm);
    void start_stock(const fs::path& overlay, bool kvm);
    /// Makes a new handle, with all that the launches have in common.
    void configure(const fs::path& overlay, const std::string& more_kernel_options = {});
    void add_flags(const std::vector<Halves>& qemu_flags);
    void launch();
    /// Nothing if this machine is to boot, and not to start from a saved state.
    [[nodiscard]] std::optional<MachineModel> model_for_states();
    void save_state(const MachineModel& model, const fs::path& directory);
    void resume(const fs::path& overlay, const MachineModel& model, const fs::path& state);

    [[noreturn]] void fail(const std::string& action) const;
    void require(bool succeeded, const std::string& action) const;

    const Scratch& scratch_;
    std::optional<LeanAppliance> lean_;
    fs::path hatch_file_;
    bool kvm_ = false;
    std::unique_ptr<Watchdog> watchdog_;
    std::unique_ptr<guestfs_h, void (*)(guestfs_h*)> handle_;
};

}  // namespace imagebake
