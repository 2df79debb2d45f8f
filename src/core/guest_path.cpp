#include "core/guest_path.h"

namespace imagebake {

GuestPath::GuestPath(std::string_view text) {
    Strings kept;
    for (auto& component : words(text, "/")) {
        if (component == "..") {
            if (!kept.empty()) kept.pop_back();
        } else if (component != ".") {
            kept.push_back(std::move(component));
        }
    }
    text_ += join(kept, "/");
}

bool GuestPath::is_within(const GuestPath& directory) const {
    return directory.is_root() || *this == directory || text_.starts_with(directory.text_ + "/");
}

}  // namespace imagebake
