// What every Guest promises. The unit tests rest on the one in memory, so it is held to the real one's behaviour.
#include "host/locations.h"
#include "pipeline/open_disk.h"
#include "support/testing.h"

namespace imagebake {
namespace {

void check_reading(Guest& guest, const GuestPath& top) {
    const Entry secret{
        .path = top / "a b\né", .mode = 04750, .uid = 7, .gid = 8, .content = Content(std::string("x\0y", 3))};
    guest.put({Entry::directory(top), Entry::directory(top / "sub"), secret, Entry::file(top / "sub/empty", ""),
               Entry::link(top / "up", "../../contract/sub"), Entry::link(top / "loose", "/nowhere")});
    CHECK((read_entry(guest, secret.path, mib) == secret));
    CHECK(guest.read(top / "up/empty") == "");
    CHECK(guest.resolve(top / "up/empty") == top / "sub/empty");
    CHECK(guest.link_target(top / "loose") == "/nowhere");
    CHECK(guest.lstat(top / "loose"));
    CHECK_FALSE(guest.stat(top / "loose"));
    CHECK_FALSE(guest.lstat(top / "sub/empty/below"));
    CHECK(guest.list(top).size() == 4);
    CHECK(guest.inventory().at(top / "up") == FileType::link);
}

void check_changing(Guest& guest, const GuestPath& top) {
    guest.watch();
    guest.put({Entry::file(top / "up", "no link now"), Entry::file(top / "new", "x")});
    guest.remove({top / "loose", top / "never there"});
    CHECK(guest.read(top / "up") == "no link now");
    CHECK(guest.is(FileType::file, top / "sub/empty"));
    auto changes =
        texts(guest.changes(), [](const Change& change) { return name_of(change.kind) + " " + change.path.name(); });
    std::sort(changes.begin(), changes.end());
    CHECK(changes == Strings{"added new", "changed up", "removed loose"});

    guest.set_labels({{top / "new", "system_u:object_r:etc_t:s0"}});
    CHECK(guest.labels({top / "new", top / "up"}) ==
          Labels{{top / "new", "system_u:object_r:etc_t:s0"}, {top / "up", ""}});
    guest.remove({top});
    CHECK_FALSE(guest.lstat(top / "sub/empty"));
}

void check_contract(Guest& guest) {
    check_reading(guest, "/contract"_guest);
    check_changing(guest, "/contract"_guest);
    guest.put({Entry::file("/kept"_guest, "x")});
    guest.settle();
    CHECK(guest.read("/kept"_guest) == "x");
    CHECK(filesystem_of(guest.filesystems(), "/contract"_guest).mount_point.is_root());
}

}  // namespace

TEST_CASE("the guest in memory keeps the contract") {
    MemoryGuest guest;
    check_contract(guest);
}

// Hidden, because it takes the appliance and a disk. tests/e2e/test_contract.py runs it.
TEST_CASE("the mounted guest keeps the contract", "[.mounted]") {
    Run run;
    OpenDisk disk(open_input(environment("IMAGEBAKE_TEST_DISK"), {}, run), Accelerator::tcg, std::nullopt, run);
    check_contract(disk.guest());
}

}  // namespace imagebake
