#include "guest/posing.h"

#include <fmt/core.h>

namespace imagebake {
namespace {

constexpr std::string_view system_path = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

constexpr std::string_view posing_uname = R"sh(#!/bin/sh
PATH={path}
said=$(uname "$@") || exit
own=$(uname -r)
for release in {releases}; do [ ! -e "/lib/modules/$release/modules.dep" ] || break; done
case $said in *"$own"*) said=${{said%%"$own"*}}$release${{said#*"$own"}} ;; esac
printf '%s\n' "$said"
)sh";

constexpr std::string_view posing_depmod = R"sh(#!/bin/sh
PATH={path}
for word; do
    case $word in -*) ;; *) exec depmod "$@" ;; esac
done
exec depmod "$@" "$({directory}/uname -r)"
)sh";

/// They are read first, since later ones may use $kernel. A kernel that is not yet set up gets its initramfs from its
/// own package, later in the transaction.
constexpr std::string_view posing_dracut_settings =
    R"sh(if [ "${{0##*/}}" = dracut ] && [ -z "$kernel$regenerate_all_l" ] && [ -x {directory}/uname ]; then
    kernel=$({directory}/uname -r)
    [ -e "/lib/modules/$kernel/modules.dep" ] || exit 0
fi
)sh";

std::string posing_directory() { return fmt::format("{}/bin", Command::input_directory); }

}  // namespace

void pose_as_kernel(Command& command, const std::vector<KernelRelease>& releases) {
    if (releases.empty()) return;
    const auto quoted = texts(releases, [](const KernelRelease& release) { return shell_quote(release.str()); });
    const auto program = [&](const GuestPath& file, std::string_view form) {
        return Entry::file(
            file,
            fmt::format(fmt::runtime(form), fmt::arg("path", system_path), fmt::arg("releases", join(quoted, " ")),
                        fmt::arg("directory", posing_directory())),
            0755);
    };
    append(command.input_tree, {Entry::directory("/bin"_guest), program("/bin/uname"_guest, posing_uname),
                                program("/bin/depmod"_guest, posing_depmod)});
    const auto path = command.environment.emplace("PATH", system_path).first;
    path->second = posing_directory() + ":" + path->second;
}

std::vector<KernelRelease> default_release(const GuestReader& guest) {
    const auto kernels = find_kernels(guest);
    const auto* kernel = default_kernel(kernels);
    return kernel == nullptr ? std::vector<KernelRelease>() : std::vector{kernel->release};
}

Preserved spread_pose(Guest& guest) {
    const auto directory = posing_directory();
    return lend_files(
        guest, {Entry::file("/etc/dracut.conf.d/00-imagebake-kernel.conf"_guest,
                            fmt::format(fmt::runtime(posing_dracut_settings), fmt::arg("directory", directory))),
                Entry::file("/etc/rpm/macros.zzz-imagebake"_guest,
                            fmt::format("%_install_script_path {}:/sbin:/bin:/usr/sbin:/usr/bin\n", directory))});
}

}  // namespace imagebake
