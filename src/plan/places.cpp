#include "plan/places.h"

#include "core/layout.h"
#include "plan/projection.h"

namespace imagebake {

void Places::merge(Places other) {
    unfollowed.merge(other.unfollowed);
    followed.merge(other.followed);
    entries.merge(other.entries);
}

const Entry* Places::find(const GuestPath& resolved) const {
    const auto found = entries.find(resolved);
    return found == entries.end() ? nullptr : &found->second;
}

const GuestPath& Places::place_of(const WantedEntry& wanted) const {
    return (wanted.entry.type == FileType::directory ? followed : unfollowed).at(wanted.entry.path);
}

Places observe(const GuestReader& image, const std::vector<WantedEntry>& all_wanted,
               const std::optional<Manifest>& manifest) {
    Places places;
    // No path leads through a link that an earlier bake made: this one may take it away, or point it elsewhere.
    std::vector<Edit> own_links;
    for (std::size_t i = 0; manifest && i < manifest->files.size(); ++i) {
        const auto& file = manifest->files[i];
        if (file.entry.type != FileType::link || file.origin == Manifest::Before::found) continue;
        const auto link = read_entry(image, file.entry.path, 0);
        if (!link || link->type != FileType::link) continue;
        own_links.push_back({link, std::nullopt, ""});
        places.entries.emplace(link->path, *link);
    }
    const Projection guest(image, own_links);

    std::set<GuestPath> seen;
    std::uint64_t kept = 0;
    const auto look = [&](const GuestPath& path, bool follow) {
        auto real = follow ? guest.resolve(path) : guest.resolve_parent(path);
        (follow ? places.followed : places.unfollowed).emplace(path, real);
        for (; seen.insert(real).second; real = real.parent()) {
            // Text is kept only for showing differences.
            if (auto entry = read_entry(guest, real, kept < 8 * mib ? 256 * kib : 0)) {
                kept += entry->content.is_at_hand() ? entry->content.size() : 0;
                places.entries.emplace(real, std::move(*entry));
            }
        }
    };
    look(GuestPath(layout::manifest), false);
    for (const auto& wanted : all_wanted) {
        look(wanted.entry.path, wanted.entry.type == FileType::directory);
        if (wanted.confined_to) look(*wanted.confined_to, true);
    }
    if (!manifest) return places;
    for (const auto& file : manifest->files) {
        look(file.entry.path, false);
        const auto& real = places.unfollowed.at(file.entry.path);
        if (file.entry.type == FileType::directory) places.children[real] = image.list(real);
    }
    return places;
}

}  // namespace imagebake
