#include "bake/portable_initramfs.h"

#include <fmt/core.h>

namespace imagebake {

Preserved make_initramfs_portable(Guest& guest, const std::set<ModuleName>& drivers) {
    // The names come from the image, and these files are shell scripts.
    auto names = texts(drivers, std::mem_fn(&ModuleName::str));
    std::erase_if(names, [](const std::string& name) { return !is_word(name, "_"); });

    std::vector<Entry> settings;
    std::vector<GuestPath> paths;
    const auto add = [&](const GuestPath& directory, const std::string& text) {
        if (!guest.is(FileType::directory, directory)) return;
        paths.push_back(guest.resolve(directory) / "zzz-imagebake.conf");
        settings.push_back(Entry::file(paths.back(), text));
    };
    add("/etc/dracut.conf.d"_guest,
        fmt::format("hostonly=no\ndracut_rescue_image=no\nadd_drivers+=\" {} \"\n", join(names, " ")));
    add("/etc/initramfs-tools/conf.d"_guest, "if [ \"${MODULES:-}\" = dep ]; then MODULES=most; fi\n");
    add("/usr/share/initramfs-tools/modules.d"_guest, join(names, "\n") + "\n");

    Preserved before(guest, paths);
    guest.put(settings);
    return before;
}

}  // namespace imagebake
