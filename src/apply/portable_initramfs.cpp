#include "apply/portable_initramfs.h"

#include <fmt/core.h>

namespace imagebake {

Preserved make_initramfs_portable(Guest& guest, const std::set<ModuleName>& drivers) {
    // The names come from the image, and these files are shell scripts.
    auto names = texts(drivers, std::mem_fn(&ModuleName::str));
    std::erase_if(names, [](const std::string& name) { return !is_word(name, "_"); });

    // A hook only copies the drivers. What modules.d lists is also loaded at every boot, whatever the hardware.
    const auto hook = fmt::format(R"sh(#!/bin/sh
[ "$1" != prereqs ] || exit 0
. /usr/share/initramfs-tools/hook-functions
manual_add_modules {}
)sh",
                                  join(names, " "));
    return lend_files(
        guest,
        {Entry::file("/etc/dracut.conf.d/zzz-imagebake.conf"_guest,
                     fmt::format("hostonly=no\ndracut_rescue_image=no\nadd_drivers+=\" {} \"\n", join(names, " "))),
         Entry::file("/etc/initramfs-tools/conf.d/zzz-imagebake.conf"_guest,
                     "if [ \"${MODULES:-}\" = dep ]; then MODULES=most; fi\n"),
         Entry::file("/usr/share/initramfs-tools/hooks/zzz-imagebake"_guest, hook, 0755)});
}

}  // namespace imagebake
