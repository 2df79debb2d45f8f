#include "guest/entry.h"

#include "host/digest.h"

namespace imagebake {

Content::Content(std::string text) : size_(text.size()), sha256_(imagebake::sha256(text)) { text_ = std::move(text); }

Content Content::of_file(const fs::path& file) { return {file, 0, fs::file_size(file), hash_file(file)}; }

Entry Entry::file(GuestPath path, std::string text, std::uint32_t mode) {
    return {.path = std::move(path),
            .type = FileType::file,
            .mode = mode,
            .uid = 0,
            .gid = 0,
            .content = Content(std::move(text))};
}

std::optional<Entry> read_entry(const GuestReader& guest, const GuestPath& path, std::uint64_t keep) {
    const auto info = guest.lstat(path);
    if (!info) return std::nullopt;
    Entry entry{
        .path = guest.resolve_parent(path), .type = info->type, .mode = info->mode, .uid = info->uid, .gid = info->gid};
    entry.target = guest.link_target(path).value_or("");
    if (info->type == FileType::file && info->size <= keep) {
        entry.content = Content(guest.read(path, keep).value_or(""));
    } else if (info->type == FileType::file) {
        Hasher hasher;
        guest.stream(path, 16 * gib, [&](std::string_view piece) { hasher.add(piece); });
        entry.content = Content::described(info->size, hasher.hex());
    }
    return entry;
}

}  // namespace imagebake
