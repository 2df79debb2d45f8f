#pragma once

#include "disk/input.h"
#include "guest/mounted_guest.h"
#include "survey/survey.h"
#include "trial/boot_test.h"

namespace imagebake {

/// A disk that is mounted in the appliance, on a throwaway overlay.
class OpenDisk {
public:
    OpenDisk(const InputDisk& input, Accelerator accelerator, std::optional<std::uint64_t> growth,
             const Scratch& scratch);

    [[nodiscard]] Guest& guest() { return *guest_; }
    [[nodiscard]] const fs::path& overlay() const { return overlay_; }
    [[nodiscard]] std::uint64_t size() const { return size_; }
    [[nodiscard]] bool is_open() const { return guest_ != nullptr; }
    [[nodiscard]] bool has_erased() const { return is_open() && guest_->has_erased(); }
    [[nodiscard]] BootModes boot_modes(Arch arch);
    /// Also prepares to run the image's programs, if it is foreign.
    [[nodiscard]] Survey survey();
    /// Throws unless this host can run the image's own programs.
    void require_programs_run(const Survey& survey) const;

    /// Ends the appliance with everything written to the overlay.
    void close();
    /// Ends it at once.
    void abandon();

private:
    const Scratch& scratch_;
    std::uint64_t size_;
    fs::path overlay_;
    std::unique_ptr<Appliance> appliance_;
    std::unique_ptr<MountedGuest> guest_;
};

}  // namespace imagebake
