#include "core/guest_path.h"

namespace imagebake {

GuestPath::GuestPath(std::string_view text) { descend(text); }

void GuestPath::descend(std::string_view relative) {
    while (!relative.empty()) {
        const auto component = relative.substr(0, relative.find('/'));
        relative.remove_prefix(std::min(component.size() + 1, relative.size()));
        if (component == "..") {
            text_.resize(std::max<std::size_t>(text_.rfind('/'), 1));
        } else if (!component.empty() && component != ".") {
            text_.append(is_root() ? "" : "/").append(component);
        }
    }
}

GuestPath GuestPath::parent() const { return *this / ".."; }

GuestPath GuestPath::operator/(std::string_view relative) const {
    auto path = *this;
    path.descend(relative);
    return path;
}

bool GuestPath::is_within(const GuestPath& directory) const {
    return directory.is_root() || *this == directory || text_.starts_with(directory.text_ + "/");
}

}  // namespace imagebake
