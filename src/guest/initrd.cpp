#include "guest/initrd.h"

#include <array>

#include "host/archive.h"

namespace imagebake {
namespace {

/// Named one by one, so that whatever another kernel needs to reach its root is kept.
bool is_idle_module(const std::string& file) {
    constexpr std::array idle{
        "ata_piix",       "libata",       "cdrom",      "sr_mod",      "isofs",      "libnvdimm",     "nfit",
        "nd_btt",         "nd_pmem",      "nd_virtio",  "virtio_pmem", "failover",   "net_failover",  "virtio_net",
        "virtio_balloon", "virtio_input", "virtio_mem", "virtio-gpu",  "virtio_snd", "virtio_crypto", "fuse",
        "virtiofs",       "btrfs",        "raid6_pq",   "xor",         "crc-itu-t",  "crc7"};
    return file.ends_with(".ko") && contains(idle, file.substr(0, file.size() - 3));
}

}  // namespace

void trim_initrd(const fs::path& from, const fs::path& to) {
    ArchiveReader reader(from, ArchiveReader::Kind::cpio);
    ArchiveWriter writer(to, ArchiveWriter::Format::cpio);
    while (auto member = reader.next()) {
        const auto name = GuestPath(member->name).name();
        if (is_idle_module(name)) continue;
        std::string data;
        reader.read(256 * mib, [&](std::uint64_t, std::string_view piece) { data += piece; });
        if (name == "modules") {
            auto load_order = lines(data);
            std::erase_if(load_order, is_idle_module);
            data = join(load_order, "\n") + "\n";
        }
        member->info.size = data.size();
        writer.begin(*member);
        writer.write(data);
    }
    writer.close();
}

}  // namespace imagebake
