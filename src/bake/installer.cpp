#include "bake/installer.h"

#include <fmt/core.h>

#include "bake/preserved.h"
#include "host/log.h"

namespace imagebake {
namespace {

std::string input_name(PackageFormat format, std::size_t index) {
    return fmt::format("{}.{}", index, format == PackageFormat::rpm ? "rpm" : "deb");
}

std::string rpm_script(const Transaction& transaction) {
    std::string plain;
    std::string coexisting;
    bool upgrades = false;
    for (std::size_t i = 0; i < transaction.size(); ++i) {
        (transaction[i].coexists ? coexisting : plain) += " " + input_name(PackageFormat::rpm, i);
        upgrades = upgrades || transaction[i].replaces;
    }
    // Signatures have been checked on the host, also against keys that rpm has not imported.
    const std::string rpm = "rpm --verbose --nosignature";
    if (!upgrades) return rpm + " --install" + plain + coexisting;
    if (coexisting.empty()) return rpm + " --upgrade" + plain;
    // An upgrade would erase the modules of the other kernels, and rpm cannot mix the two kinds. The solver has checked
    // the whole.
    return fmt::format("{0} --nodeps --upgrade{1}\n{0} --install{2}", rpm, plain, coexisting);
}

std::string deb_script(const Transaction& transaction) {
    const std::string dpkg =
        "dpkg --log=/dev/null --force-confold --force-confdef --force-unsafe-io --auto-deconfigure";
    std::string script = dpkg + " --unpack";
    for (std::size_t i = 0; i < transaction.size(); ++i) {
        // What a package pre-depends on must be configured before it is unpacked.
        if (i > 0 && transaction[i].needs_earlier)
            script += fmt::format("\n{0} --configure --pending || true\n{0} --unpack", dpkg);
        script += " " + input_name(PackageFormat::deb, i);
    }
    return script + "\n" + dpkg + " --configure --pending";
}

}  // namespace

std::string install_script(PackageFormat format, const Transaction& transaction) {
    return fmt::format("cd {}\n{}\n", Command::input_directory,
                       format == PackageFormat::rpm ? rpm_script(transaction) : deb_script(transaction));
}

void install_packages(Guest& guest, PackageFormat format, const Transaction& transaction, std::chrono::seconds limit) {
    const auto policy = guest.resolve_parent("/usr/sbin/policy-rc.d"_guest);
    const Preserved preserved(
        guest, {"/etc/machine-id"_guest, "/var/lib/dbus/machine-id"_guest, "/var/lib/systemd/random-seed"_guest,
                "/etc/resolv.conf"_guest, "/.autorelabel"_guest, "/var/log/alternatives.log"_guest, policy});
    if (format == PackageFormat::deb) guest.put({Entry::file(policy, "#!/bin/sh\nexit 101\n", 0755)});

    Command command{{"/bin/sh", "-ec", install_script(format, transaction)},
                    {{"DEBIAN_FRONTEND", "noninteractive"},
                     {"SYSTEMD_OFFLINE", "1"},
                     {"UCF_FORCE_CONFFOLD", "1"},
                     {"LC_ALL", "C"}}};
    for (std::size_t i = 0; i < transaction.size(); ++i) {
        command.inputs.emplace(input_name(format, i),
                               Content(transaction[i].file, 0, fs::file_size(transaction[i].file), ""));
    }
    command.limit = limit;
    command.on_line = [](const std::string& line) { log::debug(line); };
    const auto result = guest.run(command);

    const auto* tool = format == PackageFormat::rpm ? "rpm" : "dpkg";
    const auto tail = last_lines(result.output, 15);
    if (result.timed_out) {
        throw unmet(
            fmt::format("{} did not finish within {} s; a package's script may hang:\n{}", tool, limit.count(), tail),
            "if it only needs longer, raise --script-timeout");
    }
    // rpm only warns when a script fails after the files are in.
    if (result.status != 0 || has(result.output, "scriptlet failed")) {
        const bool full = has(result.output, "No space left") || has(result.output, "more space on");
        throw unmet(fmt::format("the image's {} could not install the packages:\n{}", tool, tail),
                    full ? "make room in the image with --grow" : "");
    }
    preserved.restore();
}

}  // namespace imagebake
