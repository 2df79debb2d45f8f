#include "guest/lean_appliance.h"

#include "core/error.h"
#include "core/process.h"
#include "guest/initrd.h"
#include "host/archive.h"
#include "host/digest.h"
#include "host/embedded.h"
#include "host/locations.h"
#include "host/log.h"
#include "host/seal.h"
#include "host/shelf.h"

namespace imagebake {
namespace {

/// supermin notices a change in the host's packages. These are the inputs that it does not look at.
std::string appliance_key() {
    auto inputs = IMAGEBAKE_VERSION + std::string(embedded::appliance_init) + hash_file(verifier_program(host_arch));
    for (const auto* name : {"SUPERMIN_KERNEL", "SUPERMIN_MODULES", "SUPERMIN_KERNEL_VERSION"})
        inputs += environment(name);
    return sha256(inputs + (find_program("nft") ? "nft" : "")).substr(0, 16);
}

void write_our_parts(const fs::path& directory) {
    constexpr std::string_view mounts =
        "proc /proc proc defaults\nsysfs /sys sysfs defaults\ndev /dev devtmpfs defaults\n";
    ArchiveWriter tar(directory / "zz-init.tar");
    const auto add = [&](std::string_view path, std::string_view text) {
        tar.begin({std::string(path.substr(1)), {.type = FileType::file, .mode = 0755, .size = text.size()}});
        tar.write(text);
    };
    add("/init", embedded::appliance_init);
    add("/etc/fstab.lean", mounts);
    add(LeanAppliance::verifier, read_named_file(verifier_program(host_arch), "the verifier", 64 * mib));
    tar.close();
    if (find_program("nft")) write_file(directory / "packages-imagebake", "nftables\n");
}

Seal appliance_seal(const fs::path& place) { return Seal({place / "built", place / "supermin.d"}); }

/// Has supermin build it as `place`/built, unless that is newer than its parts and than the host's packages.
void run_supermin(const fs::path& stock, const fs::path& place) {
    const auto built = place / "built";
    // Our parts come later, so our /init replaces the stock one.
    const auto result =
        run_program({"env", "TMPDIR=" + place.string(), "supermin", "--build", "--if-newer", "--copy-kernel", "-f",
                     "ext2", "--host-cpu", name_of(host_arch), stock, place / "supermin.d", "-o", built},
                    std::chrono::minutes(10));
    if (result.status != 0)
        throw host_failure("supermin cannot build the appliance in " + place.parent_path().string() + ":\n" +
                           last_lines(result.err, 8));
    if (appliance_seal(place).exists()) return;
    // The copy has the date of the host's kernel, which supermin would take for a stale appliance at every run.
    fs::last_write_time(built / "kernel", fs::file_time_type::clock::now());
    trim_initrd(built / "initrd", place / "initrd");
    fs::rename(place / "initrd", built / "initrd");
    write_file(built / "README.fixed", "The appliance of imagebake. It may be deleted at any time.\n");
    fs::create_directory(built / "states");
    appliance_seal(place).write();
}

void refresh_appliance(const fs::path& stock, const Shelf& shelf) {
    const auto& place = shelf.place();
    if (appliance_seal(place).holds()) {
        // What supermin leaves when it is killed in a rebuild.
        for (const auto& entry : fs::directory_iterator(place)) {
            if (entry.path().filename() != "built" && entry.path().filename() != "supermin.d") fs::remove_all(entry);
        }
        run_supermin(stock, place);
        return;
    }
    if (fs::exists(place)) log::info("the cached appliance is damaged");
    log::info("building the appliance, which takes a moment once");
    const auto draft = shelf.draft();
    fs::create_directory(draft / "supermin.d");
    write_our_parts(draft / "supermin.d");
    run_supermin(stock, draft);
    shelf.put_in_place(draft);
}

}  // namespace

LeanAppliance lean_appliance(const fs::path& stock, const Scratch& scratch) {
    const Shelf shelf(cache_directory("appliance"), appliance_key(), scratch);
    refresh_appliance(stock / "supermin.d", shelf);
    return {.files = shelf.pin(shelf.place() / "built"),
            .identity = appliance_seal(shelf.place()).text(),
            .states = shelf.place() / "built/states"};
}

}  // namespace imagebake
