#include "guest/entry.h"

#include <fcntl.h>

#include "host/digest.h"

namespace imagebake {

Content::Content(std::string text) : size_(text.size()), sha256_(imagebake::sha256(text)) { text_ = std::move(text); }

Content::Content(const fs::path& file, std::uint64_t offset, std::uint64_t size, std::string sha256)
    : file_(file), offset_(offset), size_(size), sha256_(std::move(sha256)) {}

Content Content::of_file(const fs::path& file) { return {file, 0, fs::file_size(file), hash_file(file)}; }

Content Content::described(std::uint64_t size, std::string sha256) { return {{}, 0, size, std::move(sha256)}; }

void Content::stream(const Sink& sink) const {
    if (text_) {
        sink(*text_);
    } else {
        HostFile(file_, O_RDONLY).stream(offset_, size_, sink);
    }
}

std::string Content::read_at(std::uint64_t offset, std::uint64_t count) const {
    if (offset >= size_) return {};
    count = std::min(count, size_ - offset);
    return text_ ? text_->substr(offset, count) : HostFile(file_, O_RDONLY).read_at(offset_ + offset, count);
}

Entry Entry::file(GuestPath path, std::string text, std::uint32_t mode) {
    return {.path = std::move(path),
            .type = FileType::file,
            .mode = mode,
            .uid = 0,
            .gid = 0,
            .content = Content(std::move(text))};
}

Entry Entry::link(GuestPath path, std::string target) {
    return {.path = std::move(path),
            .type = FileType::link,
            .mode = 0777,
            .uid = 0,
            .gid = 0,
            .content = {},
            .target = std::move(target)};
}

bool Entry::same_as(const Entry& other) const {
    return type == other.type && mode == other.mode && uid == other.uid && gid == other.gid &&
           content == other.content && target == other.target;
}

std::string name_of(FileType type) {
    switch (type) {
        case FileType::file: return "file";
        case FileType::directory: return "directory";
        case FileType::link: return "link";
        case FileType::other: break;
    }
    return "special file";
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
