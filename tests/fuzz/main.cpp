#include <cstdint>

#include "fuzz/targets.h"
#include "host/locations.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    static const auto target = imagebake::fuzz_targets().at(imagebake::environment("FUZZ_TARGET"));
    target({data, data + size});
    return 0;
}
