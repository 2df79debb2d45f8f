#pragma once

#include "cli/options.h"

namespace imagebake {

[[nodiscard]] ExitStatus run_apply(Options options);
[[nodiscard]] ExitStatus run_plan(const Options& options);
[[nodiscard]] ExitStatus run_check(const Options& options);
[[nodiscard]] ExitStatus run_boot_test(Options options);
[[nodiscard]] ExitStatus run_profiles(const Options& options);
[[nodiscard]] ExitStatus run_ports(const Options& options);
[[nodiscard]] ExitStatus run_doctor(const Options& options);

}  // namespace imagebake
