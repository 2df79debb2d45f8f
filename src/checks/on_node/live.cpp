#include "checks/on_node/live.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include "core/layout.h"

namespace imagebake::on_node {
namespace {

std::vector<ConfigLine> kernel_lines(const LiveSystem& system, const char* file) {
    std::vector<ConfigLine> result;
    for (const auto& line : lines(system.read(GuestPath(file)).value_or(""))) result.push_back({line, {file}});
    return result;
}

MountTable live_mounts(const LiveSystem& system) {
    auto mounts = parse_mount_lines(kernel_lines(system, "/proc/self/mounts"));
    for (const auto& configured : read_mounts(system.files)) {
        for (auto& mount : mounts) {
            if (mount.mount_point != configured.mount_point) continue;
            mount.where = configured.where;
            append(mount.options, configured.options);  // the kernel's table leaves some out
        }
    }
    return mounts;
}

/// Where udev keeps the link for a source such as UUID=...; any other source stays as it is.
fs::path device_link(const std::string& source) {
    const auto tag = cut(source, '=');
    return tag ? fs::path("/dev/disk/by-" + lower(tag->key)) / unquote(tag->value) : fs::path(source);
}

MountTable live_swaps(const LiveSystem& system) {
    MountTable swaps;
    for (const auto& line : kernel_lines(system, "/proc/swaps")) {
        if (!line.text.starts_with('/')) continue;
        MountEntry swap{
            .source = words(line.text)[0], .mount_point = {}, .type = "swap", .options = {}, .where = line.where};
        for (const auto& configured : read_swaps(system.files)) {
            if (system.files.resolve(GuestPath(device_link(configured.source).string())) == GuestPath(swap.source))
                swap.where = configured.where;
        }
        swaps.push_back(swap);
    }
    return swaps;
}

/// A file that a node has made or changed is younger than the manifest, which the bake wrote.
bool predates_manifest(const GuestPath& path) {
    struct statx manifest {};
    struct stat file {};
    if (statx(AT_FDCWD, std::string(layout::manifest).c_str(), 0, STATX_BTIME, &manifest) != 0 ||
        (manifest.stx_mask & STATX_BTIME) == 0 || stat(path.str().c_str(), &file) != 0)
        return false;
    return file.st_mtim.tv_sec <= manifest.stx_btime.tv_sec;
}

}  // namespace

std::optional<SysctlLine> live_sysctl(const LiveSystem& system, const SysctlFiles& files, const SysctlKey& key) {
    const auto file = "/proc/sys"_guest / key.path();
    const auto text = system.read(file);
    if (!text) return std::nullopt;
    const auto value = join(words(*text), " ");
    if (const auto* setter = files.setter_of(key, value)) return *setter;
    return SysctlLine{.key = key, .value = value, .file = file, .where = {file.str()}};
}

Scene live_scene(const LiveSystem& system, const Kernel& running, const SysctlFiles& sysctls) {
    return {.files = system.files,
            .kernels = {running},
            .mounts = live_mounts(system),
            .swaps = live_swaps(system),
            .sysctl = [&system, &sysctls](const SysctlKey& key) { return live_sysctl(system, sysctls, key); },
            .came_with_image = predates_manifest};
}

Faults hidden_files(const Scene& scene, const std::vector<GuestPath>& baked) {
    std::map<const MountEntry*, Strings> hidden;
    std::optional<Fd> bare_root;  // without anything that is mounted on it
    for (const auto& path : baked) {
        const auto* mount = mount_holding(scene.mounts, path);
        if (mount == nullptr || mount->mount_point.is_root() || scene.files.lstat(path)) continue;
        if (!bare_root) bare_root.emplace(open_tree(AT_FDCWD, "/", OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC));
        if (faccessat(bare_root->get(), path.str().substr(1).c_str(), F_OK, 0) == 0)
            hidden[mount].push_back(path.str());
    }
    Faults faults;
    for (const auto& [mount, paths] : hidden) {
        const auto message = fmt::format("{} lies hidden, since {} is mounted on {}", join_some(paths), mount->source,
                                         mount->mount_point.str());
        faults.push_back({.problem = {.message = message,
                                      .hint = "bake it to another place, or copy it to that filesystem",
                                      .where = mount->where},
                          .severity = Outcome::fail});
    }
    return faults;
}

bool has_volume(const std::string& tag) {
    // FAT's serial numbers are in capitals, and all others in small letters.
    return fs::exists(device_link(tag)) || fs::exists(device_link(lower(tag)));
}

}  // namespace imagebake::on_node
