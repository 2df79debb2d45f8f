#include "survey/privacy.h"

#include <sys/stat.h>

namespace imagebake {

bool lies_in_the_open(const GuestReader& guest, const GuestPath& path) {
    for (auto directory = path.parent(); !directory.is_root(); directory = directory.parent()) {
        const auto info = guest.lstat(directory);
        if (info && (info->mode & S_IXOTH) == 0) return false;
    }
    return true;
}

bool is_public(const GuestReader& guest, const GuestPath& file) {
    const auto place = guest.resolve(file);
    return (guest.lstat(place).value_or(FileInfo{}).mode & S_IROTH) != 0 && lies_in_the_open(guest, place);
}

}  // namespace imagebake
