#pragma once

#include "boot/boot_test.h"
#include "disk/input.h"
#include "firewall/terraform.h"
#include "host/log.h"
#include "packages/supplier.h"
#include "profile/library.h"
#include "survey/state.h"

namespace imagebake {

enum class CommandName { apply, plan, check, boot_test, profiles, ports, doctor };

/// The command line, checked as far as it can be without opening anything.
struct Options {
    CommandName command = CommandName::apply;
    log::Level verbosity = log::Level::normal;
    bool json = false;

    fs::path image;
    fs::path packer_manifest;
    InputOptions input;
    Accelerator accelerator = Accelerator::automatic;
    std::optional<std::chrono::seconds> timeout;

    ProfileChoice choice;
    KernelScope kernels = KernelScope::all;

    PackageOptions packages;
    fs::path lock;
    fs::path write_lock;
    std::chrono::seconds script_timeout{1800};

    fs::path output;
    bool force = false;
    bool in_place = false;
    std::optional<DiskFormat> format;
    bool compress = false;
    std::uint64_t grow = 0;
    fs::path report;
    fs::path sbom;
    fs::path junit;
    bool exit_code = false;

    bool boot_test = false;
    BootOptions boot;

    bool nftables = false;
    std::optional<Cloud> terraform;
    fs::path audit;
    Strings groups;
};

/// Nothing if it only asked for help or the version, which is then printed. This is the CLI11 adapter.
[[nodiscard]] std::optional<Options> parse_command_line(int argc, char** argv);

}  // namespace imagebake
