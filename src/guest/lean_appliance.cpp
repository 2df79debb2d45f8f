#include "guest/lean_appliance.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include "core/interrupt.h"
#include "core/process.h"
#include "guest/initrd.h"
#include "host/archive.h"
#include "host/digest.h"
#include "host/embedded.h"
#include "host/locations.h"
#include "host/log.h"

namespace imagebake {
namespace {

/// supermin notices a change in the host's packages. These are the inputs that it does not look at.
std::string appliance_key() {
    auto inputs = IMAGEBAKE_VERSION + std::string(embedded::appliance_init);
    for (const auto* name : {"SUPERMIN_KERNEL", "SUPERMIN_MODULES", "SUPERMIN_KERNEL_VERSION"})
        inputs += environment(name);
    return sha256(inputs + (find_program("nft") ? "nft" : "")).substr(0, 16);
}

void write_our_parts(const fs::path& directory) {
    constexpr std::string_view mounts =
        "proc /proc proc defaults\nsysfs /sys sysfs defaults\ndev /dev devtmpfs defaults\n";
    ArchiveWriter tar(directory / "zz-init.tar");
    for (const auto& [name, text] :
         {std::pair{"init", embedded::appliance_init}, std::pair{"etc/fstab.lean", mounts}}) {
        tar.begin({name, {.type = FileType::file, .mode = 0755, .uid = 0, .gid = 0, .size = text.size()}});
        tar.write(text);
    }
    tar.close();
    if (find_program("nft")) write_file(directory / "packages-imagebake", "nftables\n");
}

/// Has supermin build it as `place`/built, unless that is newer than its parts and than the host's packages.
void run_supermin(const fs::path& stock, const fs::path& place) {
    const auto built = place / "built";
    // Our parts come later, so our /init replaces the stock one.
    const auto result = run({"env", "TMPDIR=" + place.string(), "supermin", "--build", "--if-newer", "--copy-kernel",
                             "-f", "ext2", "--host-cpu", name_of(host_arch), stock, place / "supermin.d", "-o", built},
                            std::chrono::minutes(10));
    if (result.status != 0) throw host_failure(result.err);
    if (fs::exists(built / "README.fixed")) return;
    // The copy has the date of the host's kernel, which supermin would take for a stale appliance at every run.
    fs::last_write_time(built / "kernel", fs::file_time_type::clock::now());
    trim_initrd(built / "initrd", place / "initrd");
    fs::rename(place / "initrd", built / "initrd");
    write_file(built / "README.fixed", "The appliance of imagebake. It may be deleted at any time.\n");
}

void refresh_appliance(const fs::path& stock, const fs::path& place, const Scratch& scratch) {
    if (fs::exists(place / "built/README.fixed")) {
        // What supermin leaves when it is killed in a rebuild.
        for (const auto& entry : fs::directory_iterator(place)) {
            if (entry.path().filename() != "built" && entry.path().filename() != "supermin.d") fs::remove_all(entry);
        }
        run_supermin(stock, place);
        return;
    }
    log::info("building the appliance, which takes a moment once");
    const auto partial = scratch.fresh_in(place.parent_path(), "partial");
    fs::create_directories(partial / "supermin.d");
    write_our_parts(partial / "supermin.d");
    run_supermin(stock, partial);
    fs::remove_all(place);
    fs::rename(partial, place);
}

/// Other runs may still be starting from their links or from an older one, so each gets an hour of grace.
void remove_other_appliances(const fs::path& place) {
    std::error_code ignored;
    for (const auto& old : fs::directory_iterator(place.parent_path())) {
        const auto idle = fs::file_time_type::clock::now() - old.last_write_time(ignored);
        if (old.is_directory() && old.path() != place && idle > std::chrono::hours(1)) fs::remove_all(old, ignored);
    }
}

/// Links that keep the files for this run. Another run may rebuild the appliance while this one is starting it.
fs::path pin_appliance(const fs::path& place, const Scratch& scratch) {
    auto pinned = scratch.fresh_in(place.parent_path(), "pinned");
    fs::copy(place / "built", pinned, fs::copy_options::recursive | fs::copy_options::create_hard_links);
    return pinned;
}

}  // namespace

std::optional<fs::path> lean_appliance(const Strings& search_path, const Scratch& scratch) {
    const auto stock = std::find_if(search_path.begin(), search_path.end(),
                                    [](const auto& directory) { return fs::is_directory(directory + "/supermin.d"); });
    if (stock == search_path.end() || !environment("LIBGUESTFS_PATH").empty()) return std::nullopt;
    try {
        const auto top = cache_directory("appliance");
        const auto place = top / appliance_key();
        const HostFile lock(top / "lock", O_RDWR | O_CREAT);
        lock.lock();
        remove_other_appliances(place);
        refresh_appliance(*stock + "/supermin.d", place, scratch);
        fs::last_write_time(place, fs::file_time_type::clock::now());
        return pin_appliance(place, scratch);
    } catch (const std::exception& error) {
        stop_if_requested();
        log::debug(error.what());
        log::info("the lean appliance cannot be built; using libguestfs's own");
        return std::nullopt;
    }
}

}  // namespace imagebake
