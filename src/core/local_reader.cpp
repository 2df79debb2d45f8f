#include "core/local_reader.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "core/error.h"

namespace imagebake {

std::optional<FileInfo> LocalReader::info(const GuestPath& path) const {
    struct stat status {};
    if (::lstat(host_path(path).c_str(), &status) != 0) {
        if (errno == ENOENT || errno == ENOTDIR) return std::nullopt;
        throw system_failure("cannot examine " + path.str());
    }
    return FileInfo{.type = FileInfo::type_of_mode(status.st_mode),
                    .mode = status.st_mode & 07777U,
                    .uid = status.st_uid,
                    .gid = status.st_gid,
                    .size = static_cast<std::uint64_t>(status.st_size)};
}

std::string LocalReader::target(const GuestPath& link) const { return fs::read_symlink(host_path(link)); }

std::string LocalReader::bytes(const GuestPath& file, std::uint64_t offset, std::size_t count) const {
    return HostFile(host_path(file), O_RDONLY).read_at(offset, count);
}

Strings LocalReader::names(const GuestPath& directory) const {
    return texts(fs::directory_iterator(host_path(directory)),
                 [](const auto& entry) { return entry.path().filename(); });
}

}  // namespace imagebake
