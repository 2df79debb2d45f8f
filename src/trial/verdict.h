#pragma once

#include "profile/library.h"
#include "survey/survey.h"
#include "trial/boot_test.h"

namespace imagebake {

/// The bus that was asked for, else the one of the image's cloud.
[[nodiscard]] DiskBus choose_disk_bus(const Survey& survey, InitramfsReader& initramfs, const BootOptions& options,
                                      const ProfileLibrary& library);

/// Returns the warnings of the checks that did not warn of the disk already.
[[nodiscard]] std::vector<Problem> require_boot_passed(const BootResult& boot, const Findings& of_image);

}  // namespace imagebake
