#include "survey/read_manifest.h"

#include "core/layout.h"
#include "manifest/migration.h"
#include "profile/document.h"

namespace imagebake {

std::optional<Manifest> read_manifest(const GuestReader& image, const ProfileLibrary& library) {
    const auto text = image.read(GuestPath(layout::manifest), Manifest::size_limit);
    if (!text) return std::nullopt;
    return parse_and_migrate(*text, [&](Strings components) {
        // Any other name is that of a user's file, and a manifest must not lead to a file of the host.
        const auto shipped = library.component_names();
        std::erase_if(components, [&](const std::string& name) { return !contains(shipped, name); });
        return profile_document(library.resolve({.profile = "base", .with = components}), Audience::everyone);
    });
}

}  // namespace imagebake
