#pragma once

#include <cstdint>
#include <optional>

#include "core/guest_path.h"
#include "core/host_file.h"

namespace imagebake {

enum class FileType { file, directory, link, other };
/// As stat has it in a mode; 0 for `other`.
[[nodiscard]] std::uint32_t type_bits(FileType type);

struct FileInfo {
    FileType type = FileType::file;
    std::uint32_t mode = 0;  // permission bits only
    std::uint32_t uid = 0;
    std::uint32_t gid = 0;
    std::uint64_t size = 0;

    static FileType type_of_mode(std::uint64_t mode);
};

/// The read half of a guest: a mounted image, or the node on which the verifier runs.
/// Links are resolved here, inside the guest's root, so an implementation never follows one.
class GuestReader {
public:
    static constexpr std::uint64_t text_limit = 16 * mib;

    virtual ~GuestReader() = default;

    /// The path with every link followed. What does not exist is kept as it is spelled.
    [[nodiscard]] GuestPath resolve(const GuestPath& path) const;
    /// The same, but a link at the very end stays.
    [[nodiscard]] GuestPath resolve_parent(const GuestPath& path) const { return resolve(path.parent()) / path.name(); }

    [[nodiscard]] std::optional<FileInfo> lstat(const GuestPath& path) const { return info(resolve_parent(path)); }
    [[nodiscard]] std::optional<FileInfo> stat(const GuestPath& path) const { return info(resolve(path)); }
    [[nodiscard]] bool is(FileType type, const GuestPath& path) const;
    /// Nothing unless the path is a link.
    [[nodiscard]] std::optional<std::string> link_target(const GuestPath& path) const;
    /// Nothing unless the path leads to a regular file. Throws if that is larger than `limit`.
    [[nodiscard]] std::optional<std::string> read(const GuestPath& path, std::uint64_t limit = text_limit) const;
    /// Like `read`, piece by piece. False if there is no such file.
    bool stream(const GuestPath& path, std::uint64_t limit, const Sink& sink) const;
    /// Up to `count` bytes from the start of a regular file.
    [[nodiscard]] std::string head(const GuestPath& path, std::size_t count) const;
    /// The sorted entries whose names end in `suffix`; none if there is no such directory.
    /// With a suffix they are configuration, and their number is limited.
    [[nodiscard]] std::vector<GuestPath> list(const GuestPath& directory, std::string_view suffix = "") const;
    /// The paths that exist, of those that the pattern stands for.
    [[nodiscard]] std::vector<GuestPath> glob(const std::string& pattern) const;
    /// The files of `name` under /etc and /usr/lib as systemd and kmod see them: in the order of their names,
    /// with /etc hiding the others.
    [[nodiscard]] std::vector<GuestPath> list_drop_ins(std::string_view name, std::string_view suffix = ".conf") const;

protected:
    /// For a reader that is a view of another.
    static std::string bytes_of(const GuestReader& other, const GuestPath& file, std::uint64_t offset,
                                std::size_t count) {
        return other.bytes(file, offset, count);
    }

    // These get paths that have no link before their last component.
    [[nodiscard]] virtual std::optional<FileInfo> info(const GuestPath& path) const = 0;
    [[nodiscard]] virtual std::string target(const GuestPath& link) const = 0;
    [[nodiscard]] virtual std::string bytes(const GuestPath& file, std::uint64_t offset, std::size_t count) const = 0;
    [[nodiscard]] virtual Strings names(const GuestPath& directory) const = 0;
};

}  // namespace imagebake
