#include "host/archive.h"

#include <fcntl.h>

#include "core/process.h"
#include "support/testing.h"

namespace imagebake {

TEST_CASE("GNU tar reads our sparse member back, also past 8 GiB and with a long map") {
    Desk desk;
    const HostFile disk(desk.write("in", ""), O_WRONLY);
    for (std::uint64_t i = 0; i < 60; ++i) disk.write_at(i * 150 * mib, fmt::format("piece {}", i));
    disk.resize(10 * gib);
    const auto& top = desk.scratch.path();
    write_sparse_tarball(top / "in", "disk.raw", top / "out.tar.gz");
    REQUIRE(run({"tar", "-xzf", top / "out.tar.gz", "-C", top}).status == 0);
    const HostFile back(top / "disk.raw", O_RDONLY);
    CHECK(back.size() == 10 * gib);
    CHECK(back.read_at(150 * mib * 59, 8) == "piece 59");
    CHECK(back.read_at(150 * mib * 4, 7) == "piece 4");
    CHECK(fs::file_size(top / "out.tar.gz") < mib);
}

TEST_CASE("indexes are read in every compression, up to a limit") {
    Desk desk;
    const auto plain = desk.write("plain", std::string(100000, 'x'));
    const auto out = desk.scratch.path() / "out";
    for (const std::string tool : {"gzip", "xz", "cat"}) {
        const auto packed = desk.write("packed", run({"sh", "-c", tool + " <" + plain.string()}).out);
        decompress(packed, out, mib);
        CHECK(read_file(out) == read_file(plain));
        CHECK_HAS(error_of([&] { decompress(packed, out, kib); }), "more than the limit");
    }
}

}  // namespace imagebake
