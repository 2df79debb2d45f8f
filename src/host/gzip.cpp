#include "host/gzip.h"

#include <zlib.h>

#include <memory>

#include "core/error.h"
#include "core/interrupt.h"
#include "core/text.h"

namespace imagebake {

void verify_gzip(const fs::path& path) {
    const std::unique_ptr<gzFile_s, int (*)(gzFile)> file(gzopen(path.c_str(), "rbe"), gzclose);
    if (!file) throw system_failure("cannot read " + path.string());
    if (gzdirect(file.get()) == 1) return;
    std::string buffer(mib, '\0');
    while (gzread(file.get(), buffer.data(), mib) > 0) stop_if_requested();
    int code = Z_OK;
    const std::string said = gzerror(file.get(), &code);
    if (code != Z_OK) throw bad_input("cannot unpack " + said, "the file is damaged or cut short; fetch it again");
}

}  // namespace imagebake
