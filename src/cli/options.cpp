#include "cli/options.h"

#include <CLI/CLI.hpp>

#include "host/locations.h"

namespace imagebake {
namespace {

/// Commas and spaces separate components, except within the name of a file that exists.
Strings component_list(const std::string& text) {
    std::error_code ignored;
    if (fs::is_regular_file(text, ignored)) return {text};
    Strings names;
    for (const auto& part : words(text, ","))
        append(names, fs::is_regular_file(trim(part), ignored) ? Strings{trim(part)} : words(part));
    return names;
}

/// Adds flags to one command. Every value is converted as it is read, so a bad one names its flag.
class Flags {
public:
    Flags(CLI::App& program, Options& options, CommandName name, const std::string& word, const std::string& summary)
        : command_(*program.add_subcommand(word, summary)), options_(options) {
        command_.parse_complete_callback([&options, name] { options.command = name; });
        command_.add_flag("--json", options.json, "Print the result as JSON");
        command_.add_flag_callback(
            "-q,--quiet", [&options] { options.verbosity = log::Level::quiet; },
            "Show only warnings, errors and the result");
        command_.add_flag_callback(
            "-v,--verbose", [&options] { options.verbosity = log::Level::verbose; }, "Show what runs, and its output");
    }

    CLI::Option* flag(const std::string& name, bool& into, const std::string& help) {
        return command_.add_flag(name, into, help)->group(group_);
    }

    /// `read` returns false for a value that it cannot take.
    CLI::Option* value(const std::string& name, const std::string& kind, const std::string& help,
                       const std::function<bool(const std::string&)>& read) {
        const auto read_all = [=](const CLI::results_t& values) {
            for (const auto& text : values) {
                if (!read(text))
                    throw bad_input("'" + text + "' is not a valid value for " + split(name, ',').back(),
                                    "it takes " + kind + ": " + help);
            }
            return true;
        };
        return command_.add_option(name, read_all, help)->type_name(kind)->group(group_);
    }

    CLI::Option* repeated(const std::string& name, const std::string& kind, const std::string& help,
                          const std::function<bool(const std::string&)>& read) {
        return value(name, kind, help, read)->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
    }

    CLI::Option* path(const std::string& name, fs::path& into, const std::string& help) {
        return value(name, "FILE", help, [&into](const std::string& text) { return !(into = text).empty(); });
    }

    template <typename Value>
    CLI::Option* choice(const std::string& name, Value& into, const std::vector<std::pair<std::string, Value>>& choices,
                        const std::string& help) {
        return value(name, join(texts(choices, [](const auto& entry) { return entry.first; }), "|"), help,
                     [&into, choices](const std::string& text) {
                         const auto found = std::find_if(choices.begin(), choices.end(),
                                                         [&](const auto& entry) { return entry.first == lower(text); });
                         if (found != choices.end()) into = found->second;
                         return found != choices.end();
                     });
    }

    template <typename Value>
    void time(const std::string& name, Value& into, const std::string& help) {
        value(name, "TIME", help + " (90, 90s, 15m, 2h)", [&into](const std::string& text) {
            const auto parsed = parse_duration(text).value_or(std::chrono::seconds(0));
            into = parsed;
            return parsed.count() > 0;
        });
    }

    Flags& group(const std::string& name) {
        group_ = name;
        return *this;
    }

    void accelerator() {
        choice("--accel", options_.accelerator,
               {{"auto", Accelerator::automatic}, {"kvm", Accelerator::kvm}, {"tcg", Accelerator::tcg}},
               "How to run guests (default: KVM if it works)")
            ->envname("IMAGEBAKE_ACCEL");
    }

    void image() {
        auto& o = options_;
        path("IMAGE", o.image,
             "The disk: qcow2, raw, vmdk, .raw.xz, or a .tar, .tar.xz or .tar.gz that holds disk.raw");
        group("Host").accelerator();
        choice("--input-format", o.input.format,
               {{"qcow2", DiskFormat::qcow2},
                {"raw", DiskFormat::raw},
                {"vmdk", DiskFormat::vmdk},
                {"gce", DiskFormat::gce},
                {"raw.xz", DiskFormat::raw_xz},
                {"tar", DiskFormat::tar}},
               "What the image is (default: by its content)");
        flag("--allow-backing", o.input.allow_backing, "Follow backing and data files outside the image's directory");
        time("--timeout", o.timeout, "Give up after this long");
    }

    void components() {
        auto& o = options_;
        repeated("--with", "COMPONENT,...", "Add components", [&o](const std::string& text) {
            append(o.choice.with, component_list(text));
            return true;
        });
        choice("--firewall", o.choice.firewall,
               {{"audit", FirewallMode::audit}, {"enforce", FirewallMode::enforce}, {"none", FirewallMode::none}},
               "The host ruleset's mode (default: the profile's, else audit)");
    }

    void profile(const std::string& name, const std::string& help) {
        value(name, "NAME|FILE", help,
              [&o = options_](const std::string& text) { return !(o.choice.profile = text).empty(); });
        components();
    }

    void profile_for_image() {
        group("Choosing").profile("--profile", "A shipped profile or your own (default: the baked one, else detected)");
        choice("--kernels", options_.kernels, {{"all", KernelScope::all}, {"default", KernelScope::default_only}},
               "Which kernels must have the modules (default: all that can boot)");
    }

    void packages() {
        auto& o = options_;
        group("Packages")
            .repeated("--packages", "DIR", "A directory of .rpm or .deb files, tried first",
                      [&o](const std::string& text) {
                          o.packages.directories.emplace_back(text);
                          return fs::is_directory(text);
                      });
        repeated("--repo", "URL", "Another repository; for apt also 'URL SUITE COMPONENT...'",
                 [&o](const std::string& text) {
                     o.packages.repositories.push_back(text);
                     return has(text, "://") || text.starts_with("file:") || fs::is_directory(text);
                 });
        command_
            .add_flag_callback(
                "--no-image-repos", [&o] { o.packages.image_repositories = false; },
                "Leave out the image's own repositories")
            ->group(group_);
        flag("--offline", o.packages.offline, "Use only directories and the cache");
        path("--lock", o.lock, "Install exactly the packages of this lock file");
        path("--write-lock", o.write_lock, "Record the packages in a lock file");
        flag("--allow-unsigned", o.packages.allow_unsigned,
             "Accept packages and repositories without a trusted signature");
    }

    void grow() {
        value("--grow", "SIZE", "Enlarge disk and root filesystem, such as +2G",
              [&o = options_](const std::string& text) { return (o.grow = parse_size(text).value_or(0)) != 0; });
    }

    void boot() {
        choice("--firmware", options_.boot.firmware,
               {{"auto", FirmwareChoice::automatic}, {"uefi", FirmwareChoice::uefi}, {"bios", FirmwareChoice::bios}},
               "How to boot (default: UEFI if the image can)");
        choice("--disk-bus", options_.boot.bus,
               {{"auto", std::nullopt},
                {"nvme", DiskBus::nvme},
                {"virtio-scsi", DiskBus::virtio_scsi},
                {"virtio-blk", DiskBus::virtio_blk}},
               "How to attach the disk (default: as the image's cloud does)");
        path("--console-log", options_.boot.console_log, "Keep the whole console");
    }

    void junit() { path("--junit", options_.junit, "Write the checks as JUnit XML"); }

private:
    CLI::App& command_;
    Options& options_;
    std::string group_ = "Options";
};

void add_apply(CLI::App& program, Options& o) {
    Flags apply(program, o, CommandName::apply, "apply", "Bake an image");
    apply.path("--packer-manifest", o.packer_manifest, "Take the image from Packer's manifest");
    apply.image();
    apply.profile_for_image();
    apply.packages();
    apply.time("--script-timeout", o.script_timeout, "How long rpm or dpkg may take (default: 30m)");
    auto* output = apply.group("Output").path("-o,--output", o.output,
                                              "Where to write (default: NAME-baked.EXT beside the image)");
    apply.flag("--force", o.force, "Replace the output if it exists");
    apply.flag("--in-place", o.in_place, "Replace the image itself, in one step")->excludes(output);
    apply.choice(
        "--format", o.format,
        {{"qcow2", DiskFormat::qcow2}, {"raw", DiskFormat::raw}, {"vmdk", DiskFormat::vmdk}, {"gce", DiskFormat::gce}},
        "The output's format (default: by its suffix, else the image's)");
    apply.flag("--compress", o.compress, "Compress a qcow2");
    apply.grow();
    apply.path("--report", o.report, "Write a JSON report");
    apply.path("--sbom", o.sbom, "Write a CycloneDX list of the image's packages");
    apply.junit();
    apply.group("Boot test").flag("--boot-test", o.boot_test, "Publish only an image that boots to PASS");
    apply.boot();
}

void add_other_commands(CLI::App& program, Options& o) {
    Flags plan(program, o, CommandName::plan, "plan", "Show what apply would change, and why");
    plan.flag("--exit-code", o.exit_code, "Exit with 1 if there is something to change");
    plan.grow();
    plan.image();
    plan.profile_for_image();
    plan.packages();

    Flags check(program, o, CommandName::check, "check", "Judge an image, baked or not, against a profile");
    check.junit();
    check.path("--sbom", o.sbom, "Write a CycloneDX list of the image's packages");
    check.image();
    check.profile_for_image();

    Flags boot(program, o, CommandName::boot_test, "boot-test",
               "Cold-boot a throwaway copy and report the verifier's verdict");
    boot.junit();
    boot.boot();
    boot.image();

    Flags(program, o, CommandName::profiles, "profiles", "List profiles and components, or print one fully merged")
        .profile("NAME", "What to print");

    Flags ports(program, o, CommandName::ports, "ports",
                "Print the traffic that a profile needs, or audit a cloud's rules");
    ports.profile("--profile", "A shipped profile or your own (default: base)");
    auto* terraform =
        ports.choice("--terraform", o.terraform, {{"aws", Cloud::aws}, {"gce", Cloud::gce}, {"ibm", Cloud::ibm}},
                     "Print the ingress rules as Terraform");
    auto* audit = ports.path("--audit", o.audit, "List the needed traffic that these cloud rules do not admit")
                      ->excludes(terraform);
    ports.flag("--nftables", o.nftables, "Print the host ruleset")->excludes(terraform, audit);
    ports
        .repeated("--group", "NAME,...",
                  "For --audit: the nodes' security groups, or their GCE tags and service accounts",
                  [&o](const std::string& text) {
                      append(o.groups, words(text, ", "));
                      return true;
                  })
        ->needs(audit);

    Flags(program, o, CommandName::doctor, "doctor", "Say whether this host can bake, and how to mend it")
        .accelerator();
}

/// The nearest valid spelling of the first word that was not understood.
std::string nearest_spelling(const CLI::App& program) {
    const auto chosen = program.get_subcommands();
    const auto left = program.remaining(true);
    if (left.empty()) return {};
    if (chosen.empty())
        return suggest(left[0],
                       texts(program.get_subcommands({}), [](const CLI::App* command) { return command->get_name(); }));
    const CLI::App& command = *chosen[0];
    return suggest(split(left[0], '=').front(),
                   texts(command.get_options(), [](const CLI::Option* option) { return option->get_name(); }));
}

}  // namespace

std::optional<Options> parse_command_line(int argc, char** argv) {
    Options options;
    CLI::App program("Edits a cloud disk image offline so that it works as a Kubernetes node from its first boot.",
                     "imagebake");
    program.set_version_flag("--version", "imagebake " IMAGEBAKE_VERSION);
    program.require_subcommand(1);
    program.footer(
        "Exit status: 0 done; 1 the image does not meet the profile; 2 bad usage or input; 3 the host failed.");
    add_apply(program, options);
    add_other_commands(program, options);
    try {
        program.parse(argc, argv);
    } catch (const CLI::Success& request) {
        program.exit(request);
        return std::nullopt;
    } catch (const CLI::ParseError& error) {
        const auto nearest = nearest_spelling(program);
        const auto chosen = program.get_subcommands();
        throw bad_input(error.what(),
                        !nearest.empty()
                            ? nearest
                            : "see 'imagebake " + (chosen.empty() ? "" : chosen[0]->get_name() + " ") + "--help'");
    }
    if (options.command <= CommandName::boot_test && options.image.empty() == options.packer_manifest.empty()) {
        throw bad_input(options.image.empty() ? "no image was given" : "give an image or --packer-manifest, not both");
    }
    options.boot.accelerator = options.accelerator;
    return options;
}

}  // namespace imagebake
