#include "survey/unmounted.h"

namespace imagebake {

Unmounted::Unmounted(const GuestReader& image, const std::vector<Filesystem>& mounted) : mounted_(mounted) {
    for (auto entry : read_mounts(image)) {
        entry.mount_point = image.resolve(entry.mount_point);
        const bool is_mounted = filesystem_of(mounted, entry.mount_point).mount_point == entry.mount_point;
        // A directory is bound to itself to give it options of its own.
        const bool shows_itself = entry.is_bind() && image.resolve(GuestPath(entry.source)) == entry.mount_point;
        if (!is_mounted && !shows_itself) entries_.push_back(entry);
    }
}

const MountEntry* Unmounted::hiding(const GuestPath& path) const {
    const auto* entry = mount_holding(entries_, path.parent());
    if (entry == nullptr) return nullptr;
    const bool is_on_inner_volume = filesystem_of(mounted_, path).mount_point.is_within(entry->mount_point);
    return is_on_inner_volume ? nullptr : entry;
}

}  // namespace imagebake
