#include "host/archive.h"

#include <fcntl.h>

#include "core/process.h"
#include "support/testing.h"

namespace imagebake {

TEST_CASE("indexes are read in every compression, up to a limit") {
    Desk desk;
    const auto plain = desk.write("plain", std::string(100000, 'x'));
    const auto out = desk.scratch.path() / "out";
    for (const std::string tool : {"gzip", "xz", "cat"}) {
        const auto packed = desk.write("packed", run_program({"sh", "-c", tool + " <" + plain.string()}).out);
        decompress(packed, out, mib);
        CHECK(read_file(out) == read_file(plain));
        CHECK_HAS(error_of([&] { decompress(packed, out, kib); }), "more than the limit");
    }
}

}  // namespace imagebake
