#include "core/entry.h"

#include <fcntl.h>

namespace imagebake {
namespace {

constexpr const char* sha256_of_nothing = "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855";

}  // namespace

Content::Content() : text_(""), sha256_(sha256_of_nothing) {}

Content::Content(const fs::path& file, std::uint64_t offset, std::uint64_t size, std::string sha256)
    : file_(file), offset_(offset), size_(size), sha256_(std::move(sha256)) {}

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

}  // namespace imagebake
