#include "host/disk_hash.h"

#include <fcntl.h>

#include "core/process.h"
#include "support/testing.h"

namespace imagebake {

TEST_CASE("a disk's hashes follow its bytes, wherever its holes are") {
    const Scratch scratch;
    const auto hashed = [&](std::uint64_t size, std::uint64_t offset, bool has_holes) {
        const auto path = scratch.fresh("disk");
        const HostFile file(path, O_RDWR | O_CREAT);
        if (!has_holes) file.write(std::string(size, '\0'));
        file.resize(size);
        file.write_at(offset, "data");
        const auto unwatched = [](std::uint64_t /*count*/) {};
        CHECK(hash_disk(file, Zeros::hashed, unwatched) == words(run_program({"sha256sum", path}).out).at(0));
        return hash_disk(file, Zeros::left_out, unwatched);
    };
    const auto sparse = hashed(mib + 512, 128 * kib - 2, true);
    CHECK(sparse == hashed(mib + 512, 128 * kib - 2, false));
    CHECK(sparse != hashed(mib + 512, 192 * kib - 2, true));
    CHECK(sparse != hashed(mib + 1024, 128 * kib - 2, true));
    CHECK(hashed(mib + 512, mib + 508, true) == hashed(mib + 512, mib + 508, false));
}

}  // namespace imagebake
