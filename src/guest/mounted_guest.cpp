#include "guest/mounted_guest.h"

#include <fmt/core.h>

#include "core/interrupt.h"
#include "host/archive.h"

namespace imagebake {
namespace {

/// Up to this many labels go one call at a time; more are worth starting a program for.
constexpr std::size_t few_labels = 100;

std::string in_appliance(const GuestPath& path) { return std::string(Appliance::guest_root) + path.str(); }
std::string in_work(const std::string& name) { return std::string(Appliance::work) + "/" + name; }

std::string relative_list(const std::vector<GuestPath>& paths) {
    std::string list;
    for (const auto& path : paths) list += "." + path.str() + '\0';
    return list;
}

/// A path as getfattr and setfattr spell it.
std::string attr_name(const GuestPath& path) {
    std::string name = ".";
    for (const char letter : path.str()) {
        name += contains(std::string_view("\\\n\r"), letter) ? fmt::format("\\{:03o}", int{letter})
                                                             : std::string(1, letter);
    }
    return name;
}

}  // namespace

MountedGuest::MountedGuest(Appliance& appliance, Run& run)
    : appliance_(appliance),
      run_(run),
      hatch_(appliance, run),
      volumes_(parse_volumes(appliance.helper({"list_volumes"}))) {
    mount_root();
    mount_fstab();
}

void MountedGuest::forget() {
    hatch_.forget();
    infos_.clear();
    small_reads_.clear();
    listings_.clear();
}

/// The checks ask about many paths that are seldom there. One listing answers for all of them in a directory.
bool MountedGuest::is_absent_from_listing(const GuestPath& path, const FileInfo& parent) const {
    const auto directory = path.parent();
    const bool worth_listing = missed_in_.contains(directory) && parent.size <= 64 * kib;
    const auto ignores_case = [&](const Mount& mount) {
        return mount.volume.type == "vfat" && directory.is_within(mount.point);
    };
    if (!(worth_listing || listings_.contains(directory)) || std::any_of(mounts_.begin(), mounts_.end(), ignores_case))
        return false;
    return !contains(listing(directory), path.name());
}

std::optional<FileInfo> MountedGuest::info(const GuestPath& path) const {
    if (const auto known = infos_.find(path); known != infos_.end()) return known->second;
    if (!path.is_root()) {
        const auto parent = info(path.parent());
        if (!parent || parent->type != FileType::directory || is_absent_from_listing(path, *parent))
            return std::nullopt;
    }
    const auto& found = infos_[path] = appliance_.lstat(in_appliance(path));
    if (!found) missed_in_.insert(path.parent());
    return found;
}

std::string MountedGuest::target(const GuestPath& link) const {
    if (!small_reads_.contains(link)) small_reads_.emplace(link, appliance_.readlink(GuestPath(in_appliance(link))));
    return small_reads_.at(link);
}

std::string MountedGuest::bytes(const GuestPath& file, std::uint64_t offset, std::size_t count) const {
    const auto size = info(file).value_or(FileInfo{}).size;
    const bool is_streamed = count >= mib && size >= Hatch::worthwhile && offset + count <= size;
    if (is_streamed) {
        if (size > Hatch::size) run_.progress(offset, size, Unit::bytes);
        return hatch_.read(in_appliance(file), offset, count);
    }
    const bool whole = offset == 0 && count == size;
    if (!whole || count > 16 * kib || small_reads_.size() > 1000)
        return appliance_.pread(in_appliance(file), offset, count);
    if (!small_reads_.contains(file)) small_reads_.emplace(file, appliance_.pread(in_appliance(file), 0, count));
    return small_reads_.at(file);
}

Strings MountedGuest::names(const GuestPath& directory) const { return listing(directory); }

const Strings& MountedGuest::listing(const GuestPath& directory) const {
    if (!listings_.contains(directory)) listings_.emplace(directory, appliance_.list(in_appliance(directory)));
    return listings_.at(directory);
}

void MountedGuest::upload(const std::string& name, const Content& content) {
    appliance_.write(in_work(name), "");
    if (content.size() >= Hatch::worthwhile) {
        hatch_.fill(in_work(name), content);
        return;
    }
    // Whole messages travel three times as fast as libguestfs's own upload, which sends 8 KiB at a time.
    content.stream([&](std::string_view piece) {
        stop_if_requested();
        appliance_.append(in_work(name), piece);
    });
}

std::string MountedGuest::download(const std::string& name) const {
    const auto size = appliance_.lstat(in_work(name)).value_or(FileInfo{}).size;
    if (size > gib) throw bad_input("the image holds more files than the limit of about ten million");
    std::string text;
    text.reserve(size);
    for (std::uint64_t offset = 0; offset < size; offset += 2 * mib)
        text += appliance_.pread(in_work(name), offset, 2 * mib);
    return text;
}

void MountedGuest::put(const std::vector<Entry>& entries) {
    if (entries.empty()) return;
    forget();
    scan_is_current_ = false;
    unpack(entries, "guest");
}

void MountedGuest::unpack(const std::vector<Entry>& entries, const std::string& directory) {
    // The tar lies on the appliance's own small disk, so a large set goes in several.
    constexpr auto batch_size = 256 * mib;
    constexpr std::size_t few_entries = 100;
    const auto path = run_.scratch().fresh("files.tar");
    for (auto entry = entries.begin(); entry != entries.end();) {
        ArchiveWriter tar(path);
        std::vector<const Entry*> large;  // the tar only makes these, empty
        for (std::uint64_t size = 0; entry != entries.end() && size < batch_size; ++entry) {
            const bool is_large = entry->content.size() >= Hatch::worthwhile;
            if (is_large) large.push_back(&*entry);
            const auto packed_size = is_large ? 0 : entry->content.size();
            size += packed_size;
            tar.begin({.name = "." + entry->path.str(),
                       .info = {.type = entry->type,
                                .mode = entry->mode,
                                .uid = entry->uid,
                                .gid = entry->gid,
                                .size = packed_size},
                       .target = entry->target});
            if (!is_large) entry->content.stream([&](std::string_view piece) { tar.write(piece); });
        }
        tar.close();
        upload("files.tar", Content(path, 0, fs::file_size(path), ""));
        appliance_.helper({"write_files", directory});
        for (const auto* file : large) hatch_.fill("/" + directory + file->path.str(), file->content);
        if (entries.size() > few_entries)
            run_.progress(static_cast<std::uint64_t>(entry - entries.begin()), entries.size(), Unit::files);
    }
    fs::remove(path);
}

void MountedGuest::remove(const std::vector<GuestPath>& paths) {
    if (paths.empty()) return;
    upload("removals", Content(relative_list(paths)));
    forget();
    scan_is_current_ = false;
    appliance_.helper({"remove_files"});
}

Scan MountedGuest::scan() {
    appliance_.helper({"scan_files"});
    return Scan(download("scan"));
}

void MountedGuest::watch() {
    if (!scan_is_current_) last_scan_ = scan();
}

std::vector<Change> MountedGuest::changes() {
    auto now = scan();
    auto found = now.changes_since(last_scan_.value());
    last_scan_ = std::move(now);
    scan_is_current_ = true;
    return found;
}

std::map<GuestPath, FileType> MountedGuest::inventory() { return scan().inventory(); }

Labels MountedGuest::labels(const std::vector<GuestPath>& paths) {
    Labels found;
    if (paths.size() <= few_labels) {
        for (const auto& path : paths) found[path] = appliance_.label(in_appliance(path));
        return found;
    }
    upload("paths", Content(relative_list(paths)));
    appliance_.helper({"read_labels"});
    std::map<std::string, std::string> by_name;
    std::string name;
    for (const auto& line : split(download("labels"), '\n')) {
        if (line.starts_with("# file: ")) name = line.substr(8);
        if (!line.starts_with("security.selinux=0x")) continue;
        for (std::size_t at = 19; at + 1 < line.size(); at += 2) {
            const auto byte = parse_number(line.substr(at, 2), 16).value_or(0);
            if (byte != 0) by_name[name] += static_cast<char>(byte);
        }
    }
    for (const auto& path : paths) found[path] = by_name[attr_name(path)];
    return found;
}

void MountedGuest::set_labels(const Labels& labels) {
    scan_is_current_ = false;
    if (labels.size() <= few_labels) {
        for (const auto& [path, label] : labels) appliance_.set_label(in_appliance(path), label);
        return;
    }
    std::string script;
    for (const auto& [path, label] : labels) {
        script += fmt::format("# file: {}\nsecurity.selinux=\"{}\\000\"\n\n", attr_name(path), label);
    }
    upload("labels", Content(script));
    appliance_.helper({"label_files"});
}

std::vector<Filesystem> MountedGuest::filesystems() {
    std::vector<Filesystem> all;
    for (const auto& mount : mounts_) {
        const auto room = appliance_.room(in_appliance(mount.point));
        all.push_back({mount.point, mount.volume.type, room.bytes, room.inodes});
    }
    return all;
}

void MountedGuest::settle() {
    Strings call{"flush_guest"};
    for (const auto& mount : mounts_) call.push_back(mount.point.str());
    forget();
    appliance_.helper(call);
}

}  // namespace imagebake
