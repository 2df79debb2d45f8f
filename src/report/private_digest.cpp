#include "report/private_digest.h"

#include <fcntl.h>

#include "core/text.h"
#include "host/digest.h"
#include "host/locations.h"

namespace imagebake {
namespace {

std::string key_of_this_host() {
    constexpr std::size_t size = 32;
    const HostFile file(cache_directory("keys") / "diff", O_RDWR | O_CREAT, 0600);
    file.lock();
    if (file.size() != size) {
        file.resize(0);
        file.write(HostFile("/dev/urandom", O_RDONLY).read_at(0, size));
    }
    return file.read_at(0, size);
}

}  // namespace

PrivateDigests::PrivateDigests() : key_(environment("IMAGEBAKE_DIFF_KEY")) {
    if (key_.empty()) key_ = key_of_this_host();
}

std::string PrivateDigests::of(const std::string& hash) const {
    return sha256(key_ + "key").substr(0, 8) + ":" + sha256(key_ + hash).substr(0, 32);
}

std::optional<bool> same_secret(const std::string& one, const std::string& other) {
    if (split(one, ':').front() != split(other, ':').front()) return std::nullopt;
    return one == other;
}

}  // namespace imagebake
