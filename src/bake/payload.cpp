#include "bake/payload.h"

#include <fcntl.h>
#include <fmt/core.h>

#include "core/overloaded.h"
#include "host/archive.h"
#include "host/digest.h"
#include "host/gzip.h"
#include "profile/document.h"

namespace imagebake {
namespace {

constexpr std::size_t most_members = 100000;  // their manifest must stay within its own limit
constexpr auto largest_member = 2 * gib;      // it passes through the appliance's own disk
constexpr auto largest_archive = 16 * gib;

class FileGatherer {
public:
    FileGatherer(const FileSpec& spec, std::vector<WantedEntry>& entries) : spec_(spec), entries_(entries) {}

    void gather(const Scratch& scratch) {
        std::visit(Overloaded{
                       [&](const FileSpec::Text& text) {
                           add(Entry::file(spec_.path, text.content, spec_.mode.value_or(0644)));
                       },
                       [&](const FileSpec::Copy& copy) { add_copy(copy.source); },
                       [&](const FileSpec::Archive& archive) { add_archive(archive.file, scratch.fresh("unpacked")); },
                       [&](const FileSpec::Link& link) { add(Entry::link(spec_.path, link.target)); },
                       [&](const FileSpec::Directory&) { add_top_directory(); },
                       [&](const FileSpec::Absent&) { add({spec_.path}, WantedEntry::Kind::absent); },
                   },
                   spec_.what);
    }

private:
    [[nodiscard]] Error refusal(const std::string& what, const std::string& hint) const {
        return {ExitStatus::bad_input,
                {{.message = from_.filename().string() + ": " + what, .hint = hint, .where = spec_.why.where}}};
    }

    void add_top_directory() { add_directory(spec_.path, spec_.mode.value_or(0755), spec_.mode.has_value()); }

    void add(Entry entry, WantedEntry::Kind kind = WantedEntry::Kind::exactly) {
        if (entries_.size() >= most_members)
            throw refusal(fmt::format("this makes more files than the limit of {}", most_members),
                          "ship them as a package");
        const bool confined = spec_.is<FileSpec::Archive>();
        entries_.push_back({std::move(entry), spec_.why, kind, is_private(spec_),
                            confined ? std::optional(spec_.path) : std::nullopt, spec_.owner, spec_.group,
                            spec_.if_exists});
    }

    /// A directory that the image has already keeps its mode and owner, unless the profile gives them.
    void add_directory(const GuestPath& path, std::uint32_t mode, bool mode_given) {
        const bool exact = mode_given || !spec_.owner.empty() || !spec_.group.empty();
        if (!path.is_root())
            add({.path = path, .type = FileType::directory, .mode = mode},
                exact && path == spec_.path ? WantedEntry::Kind::exactly : WantedEntry::Kind::exists);
    }

    /// The host's umask and owner play no part: only whether the file can be run.
    [[nodiscard]] Entry host_file(const fs::path& from, const GuestPath& to, std::optional<std::uint32_t> mode) const {
        if (!fs::is_regular_file(from) || fs::file_size(from) > largest_member)
            throw refusal(from.string() + " is no regular file of up to 2 GiB", "");
        const bool runs = (fs::status(from).permissions() & fs::perms::owner_exec) != fs::perms::none;
        return {.path = to,
                .type = FileType::file,
                .mode = mode.value_or(runs ? 0755 : 0644),
                .uid = 0,
                .gid = 0,
                .content = Content::of_file(from)};
    }

    void add_copy(const fs::path& source) {
        from_ = source;
        if (!fs::is_directory(source)) {
            add(host_file(source, spec_.path, spec_.mode));
            return;
        }
        add_top_directory();
        for (const auto& item : fs::recursive_directory_iterator(from_)) {
            const auto to = spec_.path / item.path().lexically_relative(from_).string();
            if (item.is_symlink()) {
                add(Entry::link(to, fs::read_symlink(item)));
            } else if (item.is_directory()) {
                add_directory(to, 0755, false);
            } else {
                add(host_file(item, to, std::nullopt));
            }
        }
    }

    [[nodiscard]] GuestPath place_of(const std::string& name) const {
        if (name.empty() || name.starts_with('/') || contains(split(name, '/'), "..")) {
            throw refusal(fmt::format("its member '{}' would land outside {}", name, spec_.path.str()),
                          "pack it with relative names");
        }
        return spec_.path / name;
    }

    void add_archive(const fs::path& archive, const fs::path& spool_path) {
        from_ = archive;
        add_top_directory();
        const HostFile spool(spool_path, O_RDWR | O_CREAT);
        ArchiveReader reader(from_, ArchiveReader::Kind::members);
        std::map<GuestPath, Content> contents;
        std::uint64_t end = 0;
        while (const auto member = reader.next()) {
            const auto path = place_of(member->name);
            if (!member->hard_link.empty()) {
                const auto original = contents.find(place_of(member->hard_link));
                if (original == contents.end())
                    throw refusal(fmt::format("'{}' is a hard link to something that it does not hold", member->name),
                                  "");
                add({.path = path,
                     .type = FileType::file,
                     .mode = member->info.mode,
                     .uid = 0,
                     .gid = 0,
                     .content = original->second});
            } else if (member->info.type == FileType::directory) {
                add_directory(path, member->info.mode, false);
            } else if (member->info.type == FileType::other || path == spec_.path) {
                throw refusal(fmt::format("its member '{}' is no file, directory or link under {}", member->name,
                                          spec_.path.str()),
                              "pack it without that member");
            } else if (member->info.type == FileType::link) {
                add(Entry::link(path, member->target));
            } else {
                const auto limit = std::min(largest_member, largest_archive - end);
                if (member->info.size > limit)
                    throw refusal("it unpacks to more than the limit of 2 GiB a file, or 16 GiB in all", "");
                const auto size =
                    std::max(member->info.size, reader.read(limit, [&](std::uint64_t offset, std::string_view data) {
                        spool.write_at(end + offset, data);
                    }));
                spool.resize(end + size);
                Hasher hasher;
                spool.stream(end, size, [&](std::string_view piece) { hasher.add(piece); });
                contents[path] = Content(spool_path, end, size, hasher.hex());
                add({.path = path,
                     .type = FileType::file,
                     .mode = member->info.mode,
                     .uid = 0,
                     .gid = 0,
                     .content = contents[path]});
                end += size;
            }
        }
        verify_gzip(from_);
    }

    const FileSpec& spec_;
    std::vector<WantedEntry>& entries_;
    fs::path from_;
};

Hook read_hook(const HookSpec& spec) {
    auto text = spec.script() == nullptr ? spec.command() : read_named_file(*spec.script(), "the hook", 64 * mib);
    const bool is_program = text.starts_with("\177ELF");
    if (!is_program && split(text.substr(0, 256), '\n').front().ends_with('\r')) text = replace_all(text, "\r\n", "\n");
    if (!is_program && !text.starts_with("#!")) text = "#!/bin/sh -e\n" + text;
    return {.name = spec.name(),
            .public_name = spec.script() == nullptr ? "run" : spec.name(),
            .script = Content(text),
            .environment = spec.environment,
            .timeout = spec.timeout,
            .reason = spec.why.reason};
}

}  // namespace

Payload gather_payload(const Profile& profile, const Scratch& scratch) {
    Payload payload;
    for (const auto& spec : profile.files) FileGatherer(spec, payload.files).gather(scratch);
    for (const auto& spec : profile.hooks) payload.hooks.push_back(read_hook(spec));
    return payload;
}

void carry_over(const Manifest& manifest, const Profile& profile, Payload& payload) {
    std::vector<WantedEntry> carried;
    for (const auto& file : manifest.files) {
        if (!file.is_payload || contains(profile.read_anew, file.from)) continue;
        const auto& lister = file.from.empty() ? manifest.name : file.from;
        carried.push_back(
            {.entry = file.entry,
             .why = {.reason = "listed in " + lister, .origin = file.from, .author = Author::user, .is_baked = true},
             .is_payload = true});
    }
    const auto first_new = std::find_if(payload.files.begin(), payload.files.end(),
                                        [](const WantedEntry& file) { return !file.why.is_baked; });
    payload.files.insert(first_new, carried.begin(), carried.end());
}

}  // namespace imagebake
