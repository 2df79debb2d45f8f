#include "guest/accelerator.h"
#include "guest/host_support.h"
#include "guest/initrd.h"
#include "guest/scan.h"
#include "guest/volumes.h"
#include "host/archive.h"
#include "support/testing.h"
#include "system/mounts.h"

namespace imagebake {

TEST_CASE("fstab finds a volume by any of its names") {
    const auto volumes = parse_volumes(
        "DEVNAME=/dev/sdb2\nLABEL=my\\ boot\nUUID=7B77-95E7\nPARTUUID=ab-cd\nPARTLABEL=esp\nTYPE=vfat\n\n"
        "DEVNAME=/dev/mapper/my--vg-var\nTYPE=xfs\n");
    for (const auto* source : {"UUID=7b77-95e7", "LABEL=\"my boot\"", "PARTUUID=AB-CD", "PARTLABEL=esp",
                               "/dev/disk/by-uuid/7B77-95E7", "/dev/xvda2", "/dev/nvme0n1p2"}) {
        CHECK(find_volume(volumes, source) == volumes.data());
    }
    CHECK(find_volume(volumes, "/dev/my-vg/var") == &volumes[1]);
    for (const auto* source : {"UUID=", "/dev/sda3", "/dev/sdb2", "LABEL=boot"})
        CHECK(find_volume(volumes, source) == nullptr);

    MemoryGuest guest;
    guest.file("/etc/fstab",
               "LABEL=e /boot/efi vfat x\n# no\ntmpfs /tmp tmpfs\nUUID=s none swap\nLABEL=my\\040boot /boot ext4\n");
    CHECK(texts(read_mounts(guest), [](const auto& line) { return line.source; }) ==
          Strings{"LABEL=my boot", "LABEL=e", "tmpfs"});
}

TEST_CASE("fstab may name a volume by udev's links") {
    const auto volumes = parse_volumes(
        "DEVNAME=/dev/sdb2\nLABEL=my\\ boot\n\nDEVNAME=/dev/mapper/vg-opt\nTYPE=xfs\n"
        "ALIAS=/dev/mapper/vg-opt /dev/disk/by-id/dm-uuid-LVM-abc\n");
    CHECK(find_volume(volumes, "/dev/disk/by-id/dm-uuid-LVM-abc") == &volumes[1]);
    CHECK(find_volume(volumes, "ID=dm-uuid-LVM-abc") == &volumes[1]);
    CHECK(find_volume(volumes, "/dev/disk/by-label/my\\x20boot") == volumes.data());
    const std::string disk = "/dev/disk/by-path/pci-0000:00:04.0-part";
    CHECK(find_volume(volumes, disk + "2", disk + "1") == volumes.data());
    CHECK(find_volume(volumes, disk + "2", "LABEL=root") == nullptr);
    CHECK(find_volume(volumes, "/dev/sdaa2") == nullptr);
}

TEST_CASE("a scan lists what came, went and changed, but not a directory for its contents") {
    const auto scan = [](const char* text) { return Scan(replace_all(text, "|", std::string(1, '\0'))); };
    const auto before = scan(
        "d 755 0 0 1 1.0 etc|f 644 0 0 2 1.0 etc/gone|f 644 0 0 3 1.0 etc/same name|f 644 0 0 4 1.0 z|d 755 0 0 5 1.0 "
        "var|");
    const auto after = scan(
        "f 644 0 0 3 1.0 etc/same name|d 755 0 0 1 2.0 etc|l 777 0 0 6 2.0 etc/new\nline|f 644 0 0 4 2.0 z|d 700 0 0 5 "
        "2.0 var|");
    CHECK(texts(after.changes_since(before), [](const Change& change) {
              return name_of(change.kind) + " " + change.path.str();
          }) == Strings{"removed /etc/gone", "added /etc/new\nline", "changed /var", "changed /z"});
}

TEST_CASE("the initrd loses idle drivers, and keeps unknown ones in their order") {
    const Scratch scratch;
    const auto whole = scratch.fresh("whole");
    ArchiveWriter writer(whole, ArchiveWriter::Format::cpio);
    for (const auto& [name, text] : std::vector<Halves>{
             {"init", "program"}, {"libata.ko", "a"}, {"new.ko", "b"}, {"modules", "sd_mod.ko\nlibata.ko\nnew.ko\n"}}) {
        writer.begin({name, {FileType::file, 0755, 0, 0, text.size()}});
        writer.write(text);
    }
    writer.close();
    const auto trimmed = scratch.fresh("trimmed");
    trim_initrd(whole, trimmed);

    std::string listing;
    ArchiveReader reader(trimmed, ArchiveReader::Kind::cpio);
    while (const auto member = reader.next()) {
        listing += fmt::format("|{} {:o} ", member->name, member->info.mode);
        reader.read(kib, [&](std::uint64_t, std::string_view data) { listing += data; });
    }
    CHECK(listing == "|init 755 program|new.ko 755 b|modules 755 sd_mod.ko\nnew.ko\n");
}

TEST_CASE("what EL10 needs of a host, and how KVM fails") {
    CHECK(missing_for_v3("flags : sse4_2 avx f16c abm xsave movbe\n\nflags : avx2") ==
          Strings{"avx2", "bmi1", "bmi2", "fma"});
    CHECK(emulates_v3("QEMU emulator version 10.0.2 (Debian)"));
    CHECK_FALSE(emulates_v3("QEMU emulator version 6.2.0"));
    CHECK(kvm_complaint("booting\nKVM internal error. Suberror: 1\nRAX=0") == "KVM internal error. Suberror: 1");
    CHECK(kvm_complaint("kvm-clock: using msrs").empty());
    CHECK_HAS(
        error_of([] { return with_accelerator(Accelerator::kvm, [](bool) -> int { throw KvmFailed{"it hung"}; }); }),
        "exit 3");
}

}  // namespace imagebake
