#include "plan/projection.h"

namespace imagebake {

Projection::Projection(const GuestReader& guest, const std::vector<Edit>& edits) : guest_(guest) {
    for (const auto& edit : edits) {
        if (edit.after) {
            written_[edit.after->path] = &*edit.after;
        } else {
            removed_.insert(edit.subject().path);
        }
    }
}

bool Projection::is_hidden(const GuestPath& path) const {
    return !path.is_root() && (removed_.contains(path) || is_hidden(path.parent()));
}

std::optional<FileInfo> Projection::info(const GuestPath& path) const {
    if (const auto found = written_.find(path); found != written_.end()) {
        const auto& entry = *found->second;
        return FileInfo{
            .type = entry.type, .mode = entry.mode, .uid = entry.uid, .gid = entry.gid, .size = entry.content.size()};
    }
    return is_hidden(path) ? std::nullopt : guest_.lstat(path);
}

std::string Projection::target(const GuestPath& link) const {
    return written_.contains(link) ? written_.at(link)->target : guest_.link_target(link).value_or("");
}

std::string Projection::bytes(const GuestPath& file, std::uint64_t offset, std::size_t count) const {
    if (!written_.contains(file)) return bytes_of(guest_, file, offset, count);
    return written_.at(file)->content.read_at(offset, count);
}

Strings Projection::names(const GuestPath& directory) const {
    std::set<std::string> found;
    for (const auto& path : guest_.list(directory)) {
        if (!is_hidden(path)) found.insert(path.name());
    }
    for (auto entry = written_.upper_bound(directory);
         entry != written_.end() && entry->first.str().starts_with(directory.str()); ++entry) {
        if (entry->first.parent() == directory) found.insert(entry->first.name());
    }
    return {found.begin(), found.end()};
}

}  // namespace imagebake
