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

std::optional<fs::path> stock_appliance_parts() {
    for (const auto& directory : {fmt::format("/usr/lib/{}-linux-gnu", name_of(host_arch)), std::string("/usr/lib64"),
                                  std::string("/usr/lib"), std::string("/usr/local/lib")}) {
        if (fs::is_directory(directory + "/guestfs/supermin.d")) return directory + "/guestfs/supermin.d";
    }
    return std::nullopt;
}

/// Changes whenever the appliance would come out differently.
std::string appliance_key() {
    auto inputs = IMAGEBAKE_VERSION + std::string(embedded::appliance_init);
    for (const auto* name : {"SUPERMIN_KERNEL", "SUPERMIN_MODULES", "SUPERMIN_KERNEL_VERSION"})
        inputs += environment(name);
    for (const auto* database : {"/var/lib/dpkg/status", "/var/lib/rpm/rpmdb.sqlite", "/var/lib/pacman/local"}) {
        std::error_code ignored;
        inputs += std::to_string(fs::last_write_time(database, ignored).time_since_epoch().count());
    }
    return sha256(inputs).substr(0, 16);
}

void write_our_parts(const fs::path& directory) {
    constexpr std::string_view mounts =
        "proc /proc proc defaults\nsysfs /sys sysfs defaults\ndev /dev devtmpfs defaults\n";
    ArchiveWriter tar(directory / "zz-init.tar");
    for (const auto& [name, text] :
         {std::pair{"init", embedded::appliance_init}, std::pair{"etc/fstab.lean", mounts}}) {
        tar.begin({name, {FileType::file, 0755, 0, 0, text.size()}});
        tar.write(text);
    }
    tar.close();
    if (find_program("nft")) write_file(directory / "packages-imagebake", "nftables\n");
}

void build_appliance(const fs::path& stock, const fs::path& partial) {
    const auto parts = partial / "supermin.d";
    fs::create_directories(parts);
    for (const auto& part : fs::directory_iterator(stock)) {
        if (part.path().filename() != "init.tar.gz") fs::create_symlink(part, parts / part.path().filename());
    }
    write_our_parts(parts);
    const auto result = run({"env", "TMPDIR=" + partial.string(), "supermin", "--build", "--copy-kernel", "-f", "ext2",
                             "--host-cpu", name_of(host_arch), parts, "-o", partial / "built"},
                            std::chrono::minutes(10));
    if (result.status != 0) throw host_failure(result.err);
    trim_initrd(partial / "built/initrd", partial / "initrd");
    fs::rename(partial / "initrd", partial / "built/initrd");
    write_file(partial / "built/README.fixed", "The appliance of imagebake. It may be deleted at any time.\n");
}

/// Other runs may still be starting from an older one, so it gets an hour of grace.
void remove_old_appliances(const fs::path& top) {
    std::error_code ignored;
    for (const auto& old : fs::directory_iterator(top)) {
        const auto idle = fs::file_time_type::clock::now() - old.last_write_time(ignored);
        if (old.is_directory() && idle > std::chrono::hours(1)) fs::remove_all(old, ignored);
    }
}

}  // namespace

std::optional<fs::path> lean_appliance(const Scratch& scratch) {
    const auto stock = stock_appliance_parts();
    if (!stock || !environment("LIBGUESTFS_PATH").empty()) return std::nullopt;
    try {
        const auto top = cache_directory("appliance");
        const auto appliance = top / appliance_key();
        const HostFile lock(top / "lock", O_RDWR | O_CREAT);
        lock.lock();
        if (!fs::exists(appliance / "root")) {
            log::info("building the appliance, once for this state of the host's packages");
            remove_old_appliances(top);
            fs::remove_all(appliance);
            const auto partial = top / ("partial-" + scratch.path().filename().string());
            scratch.adopt(partial);
            build_appliance(*stock, partial);
            fs::rename(partial / "built", appliance);
        }
        fs::last_write_time(appliance, fs::file_time_type::clock::now());
        return appliance;
    } catch (const std::exception& error) {
        stop_if_requested();
        log::debug(error.what());
        log::info("the lean appliance cannot be built; using libguestfs's own");
        return std::nullopt;
    }
}

}  // namespace imagebake
