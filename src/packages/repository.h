#pragma once

#include "core/reader.h"
#include "core/settings.h"
#include "packages/catalogue.h"

namespace imagebake {

/// A dnf repository, or one suite of an apt source.
struct Repository {
    std::string name;
    bool from_image = false;  // then its file: URLs lie in the guest
    Strings urls{};
    std::string mirror_list{};  // plain, or a metalink
    std::string suite{};        // "./" or the like for a flat apt repository; empty if it is to be found out
    Strings components{};
    Strings keys{};      // binary OpenPGP certificates
    Strings key_urls{};  // remote ones
    bool signed_metadata = false;
    bool checks_expiry = true;
    SourceRules rules{};
    Settings variables{};  // dnf's, for the URLs that a mirror list gives
};

/// What the image's package manager is set up with.
struct ImageRepositories {
    std::vector<Repository> enabled;
    Strings keys;        // those that are trusted for any source
    Settings variables;  // dnf's
};

/// Fills in $name and ${name}.
[[nodiscard]] std::string expand_dnf_variables(std::string_view text, const Settings& variables);

/// `arch` is rpm's name for the image's architecture.
[[nodiscard]] ImageRepositories read_dnf_repositories(const GuestReader& guest, const Settings& os_release,
                                                      const std::string& arch);
[[nodiscard]] ImageRepositories read_apt_sources(const GuestReader& guest, Arch arch);

/// The base URLs in a mirror list or metalink, and the SHA-256 sums that a metalink allows for repomd.xml.
struct MirrorList {
    Strings urls;
    Strings index_hashes;
};
[[nodiscard]] MirrorList parse_mirror_list(std::string_view text);

}  // namespace imagebake
