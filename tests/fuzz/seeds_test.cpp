#include "fuzz/targets.h"
#include "support/testing.h"

namespace imagebake {

TEST_CASE("every fuzz target has seeds, and survives them") {
    for (const auto& [name, target] : fuzz_targets()) {
        const auto directory = in_checkout("tests/fuzz/seeds") / name;
        REQUIRE_FALSE(fs::is_empty(directory));
        for (const auto& seed : fs::directory_iterator(directory)) {
            INFO(seed.path().string());
            CHECK_NOTHROW(target(read_file(seed).value()));
        }
    }
}

}  // namespace imagebake
