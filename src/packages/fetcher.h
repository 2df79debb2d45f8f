#pragma once

#include <mutex>

#include "core/reader.h"
#include "host/download_cache.h"
#include "host/http.h"
#include "host/run.h"
#include "packages/package.h"

namespace imagebake {

/// Where a file can be had. A file: URL means the guest's files if it comes from the image, else the host's.
struct Address {
    std::string url;
    bool from_image = false;
    Transport transport = Transport::any;
    bool is_waited_for = true;  // in an outage. A mirror is not, while others are left to try

    /// For messages and lock files.
    [[nodiscard]] std::string shown() const;
    [[nodiscard]] bool is_file() const;
    static Address from_shown(const std::string& text);
};

/// Gets files from servers, the guest and the host, through the cache. It outlasts a short outage, and throws an
/// `Outage` for a long one.
class Fetcher {
public:
    /// It needs `guest` only for addresses that come from the image.
    Fetcher(const GuestReader* guest, Run& run, const DownloadRules& rules);

    [[nodiscard]] Http& http() { return http_; }

    /// A small file that changes, such as an index. Offline, it is the copy that was last fetched.
    [[nodiscard]] std::string text(const Address& address);
    /// The file with this checksum, from the cache or else the first address that has it.
    [[nodiscard]] fs::path file(const std::vector<Address>& addresses, const Checksum& checksum, std::uint64_t limit);
    /// The same, if it takes no download.
    [[nodiscard]] std::optional<fs::path> at_hand(const Checksum& checksum) const;
    /// Puts a file of the host into the cache.
    void keep(const fs::path& file, const Checksum& checksum);

private:
    void copy(const Address& address, const fs::path& to, std::uint64_t limit);
    /// Tries each once, and takes those out of `addresses` that have failed for good.
    [[nodiscard]] fs::path first_sound_copy(std::vector<Address>& addresses, const Checksum& checksum,
                                            std::uint64_t limit);

    const GuestReader* guest_;
    Run& run_;
    bool offline_;
    DownloadCache cache_;
    Http http_;
    std::mutex guest_mutex_;
};

}  // namespace imagebake
