#pragma once

#include <map>

#include "core/reader.h"
#include "core/settings.h"
#include "packages/catalogue.h"
#include "packages/certificate.h"

namespace imagebake {

/// A dnf repository, or one suite of an apt source.
struct Repository {
    std::string name;
    bool from_image = false;  // then its file: URLs lie in the guest
    Strings urls{};
    std::string mirror_list{};  // plain, or a metalink
    std::string suite{};        // "./" or the like for a flat apt repository; empty if it is to be found out
    Strings components{};
    Certificates keys{};
    Strings key_urls{};  // remote ones
    std::optional<PinnedKey> pinned_key{};
    bool signed_metadata = false;
    bool checks_expiry = true;
    bool is_fallback = false;
    SourceRules rules{};
    Settings variables{};  // dnf's, for the URLs that a mirror list gives
};

/// What the image's package manager is set up with.
struct ImageRepositories {
    std::vector<Repository> enabled;
    Certificates keys;    // those that are trusted for any source
    Settings variables;   // dnf's, and image_date
    SourceRules rules{};  // of dnf.conf, which bind every repository
};

/// Gathers an image's sources. A few lines can name one key, or one server, a great many times, so all of it is
/// counted.
class SourceReader {
public:
    explicit SourceReader(const GuestReader& guest) : guest_(guest) {}

    ImageRepositories all;

    Certificates keys_in(const GuestPath& file);
    void enable(Repository repository);

private:
    void spend(std::uint64_t bytes);

    const GuestReader& guest_;
    std::map<GuestPath, Certificates> key_files_;  // that have been read
    std::uint64_t spent_ = 0;
};

/// A truth value, and a list, as both dnf and apt spell them.
[[nodiscard]] bool is_on(const std::string& value);
[[nodiscard]] Strings list_of(const std::string& value);

}  // namespace imagebake
