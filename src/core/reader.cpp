#include "core/reader.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include <map>
#include <utility>

#include "core/error.h"

namespace imagebake {

FileType FileInfo::type_of_mode(std::uint64_t mode) {
    if (S_ISREG(mode)) return FileType::file;
    if (S_ISDIR(mode)) return FileType::directory;
    return S_ISLNK(mode) ? FileType::link : FileType::other;
}

GuestPath GuestReader::resolve(const GuestPath& path) const {
    constexpr int most_links = 40;         // as the kernel
    constexpr std::size_t longest = 4000;  // leaves room for the appliance's own prefix
    constexpr int deepest = 100;
    auto pending = path.components();
    std::reverse(pending.begin(), pending.end());
    GuestPath current;
    for (int links = 0; !pending.empty();) {
        const auto next = current / pending.back();
        pending.pop_back();
        if (next.str().size() > longest || std::count(next.str().begin(), next.str().end(), '/') > deepest) {
            throw bad_input(fmt::format("{:.200} in the image leads to a path past the limit of {} bytes or {} levels",
                                        path.str(), longest, deepest));
        }
        const auto found = info(next);
        if (!found || found->type != FileType::link) {
            current = next;
            continue;
        }
        if (++links > most_links) {
            throw bad_input("the symbolic links at " + path.str() + " in the image form a loop", "mend or remove them");
        }
        const auto text = target(next);
        if (text.starts_with('/')) current = GuestPath();
        const auto parts = words(text, "/");
        pending.insert(pending.end(), parts.rbegin(), parts.rend());
    }
    return current;
}

bool GuestReader::is(FileType type, const GuestPath& path) const {
    const auto found = type == FileType::link ? lstat(path) : stat(path);
    return found && found->type == type;
}

std::optional<std::string> GuestReader::link_target(const GuestPath& path) const {
    if (!is(FileType::link, path)) return std::nullopt;
    return target(resolve_parent(path));
}

bool GuestReader::stream(const GuestPath& path, std::uint64_t limit, const Sink& sink) const {
    const auto real = resolve(path);
    const auto found = info(real);
    if (!found || found->type != FileType::file) return false;
    if (found->size > limit) {
        throw bad_input(fmt::format("{} in the image holds {}, past the limit of {} for such a file", path.str(),
                                    human_size(found->size), human_size(limit)));
    }
    constexpr auto piece = 2 * mib;
    for (std::uint64_t offset = 0; offset < found->size; offset += piece) {
        sink(bytes(real, offset, std::min(piece, found->size - offset)));
    }
    return true;
}

std::optional<std::string> GuestReader::read(const GuestPath& path, std::uint64_t limit) const {
    std::string content;
    if (!stream(path, limit, [&](std::string_view piece) { content += piece; })) return std::nullopt;
    return content;
}

std::string GuestReader::head(const GuestPath& path, std::size_t count) const {
    return is(FileType::file, path) ? bytes(resolve(path), 0, count) : "";
}

std::vector<GuestPath> GuestReader::list(const GuestPath& directory, std::string_view suffix) const {
    std::vector<GuestPath> entries;
    if (!is(FileType::directory, directory)) return entries;
    for (const auto& name : names(resolve(directory))) {
        if (name != "." && name != ".." && name.ends_with(suffix)) entries.push_back(directory / name);
    }
    constexpr std::size_t most_drop_ins = 5000;
    if (!suffix.empty() && entries.size() > most_drop_ins) {
        throw bad_input(fmt::format("{} in the image holds {} {} files, past the limit of {}", directory.str(),
                                    entries.size(), suffix, most_drop_ins));
    }
    std::sort(entries.begin(), entries.end());
    return entries;
}

std::vector<GuestPath> GuestReader::glob(const std::string& pattern) const {
    std::vector<GuestPath> paths{GuestPath()};
    for (const auto& name : words(pattern, "/")) {
        const bool is_glob = name.find_first_of("*?[") != std::string::npos;
        for (const auto& directory : std::exchange(paths, {})) {
            for (const auto& path : is_glob ? list(directory) : std::vector{directory / name}) {
                if (glob_matches(name, path.name()) && lstat(path)) paths.push_back(path);
            }
        }
    }
    return paths;
}

std::vector<GuestPath> GuestReader::list_drop_ins(std::string_view name, std::string_view suffix) const {
    std::map<std::string, GuestPath> by_name;
    for (const auto* top : {"/etc", "/run", "/usr/local/lib", "/usr/lib", "/lib"}) {
        for (const auto& path : list(GuestPath(top) / name, suffix)) {
            if (!path.name().starts_with('.')) by_name.emplace(path.name(), path);
        }
    }
    std::vector<GuestPath> files;
    files.reserve(by_name.size());
    for (const auto& entry : by_name) files.push_back(entry.second);
    return files;
}

std::uint32_t type_bits(FileType type) {
    switch (type) {
        case FileType::file: return S_IFREG;
        case FileType::directory: return S_IFDIR;
        case FileType::link: return S_IFLNK;
        case FileType::other: break;
    }
    return 0;
}

}  // namespace imagebake
