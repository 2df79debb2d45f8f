#pragma once

#include "host/run.h"
#include "packages/named_sources.h"
#include "packages/package_manager.h"
#include "packages/waiver.h"
#include "profile/profile.h"

namespace imagebake {

/// Finds, fetches and verifies the packages that an image lacks, all on the host.
class Supplier {
public:
    Supplier(const PackageOptions& options, const Profile& profile, const NamedSources& sources,
             const GuestReader& guest, const PackageDatabase& database, const Settings& os_release, Run& run);

    /// Tries the directories, then the repositories, then the profile's fallbacks; or else only the lock.
    [[nodiscard]] Transaction solve(const PackageNeeds& needs);
    /// The newest that the sources, or the lock, have to offer in the place of the default kernel.
    [[nodiscard]] KernelRelease latest_kernel(const PackageNeeds& needs);
    /// The installed packages of which the sources that were read have no version.
    [[nodiscard]] std::vector<Package> unoffered() const { return catalogue_.unoffered(); }
    /// Gives each offer its verified file.
    void fetch(Transaction& transaction);
    /// Pins fetched packages, and keeps them in the cache so that the lock works offline.
    [[nodiscard]] Lock pin(const Transaction& transaction);

private:
    struct LocalFile {
        fs::path path;
        std::string source;
        fs::path directory{};  // as --packages names it
    };
    using Mirrors = std::vector<Address>;
    struct Provider {
        std::variant<LocalFile, Mirrors> place;
        std::string name;  // by which --allow-unsigned knows it
        bool may_be_unsigned = false;
    };

    [[nodiscard]] std::vector<LocalFile> local_files() const;
    void add_file(const LocalFile& file, bool may_be_unsigned);
    void add_source(const NamedSource& source, const ImageRepositories& image, const Certificates& image_keys);
    [[nodiscard]] std::string key_text(const Address& address);
    /// None unless the URL is HTTPS.
    [[nodiscard]] Certificates remote_keys(const std::string& url);
    /// Throws unless one of the keys at its URL has one of its fingerprints.
    [[nodiscard]] Certificates keys_pinned_as(const PinnedKey& pinned);
    /// Trusts the keys that repositories name by URL. Returns why some could not be had.
    [[nodiscard]] Strings add_remote_keys();
    void add_repositories(const std::vector<Repository>& repositories);
    /// Adds the sources that count whatever is needed: the lock, or the directories, and for an upgrade all the rest.
    void open_sources();
    void add_locked(const Lock& lock);
    [[nodiscard]] Solution attempt(const PackageNeeds& needs);
    [[nodiscard]] Transaction solve_locked(const Lock& lock, PackageNeeds needs);
    [[nodiscard]] Error unsolved(const Solution& solution, const PackageNeeds& needs) const;
    void verify(const Transaction& transaction);

    const PackageOptions& options_;
    const PackageManager& manager_;
    const Profile& profile_;
    std::string codename_;
    Run& run_;
    Catalogue catalogue_;
    Fetcher fetcher_;
    std::vector<Repository> repositories_;
    std::vector<Repository> fallbacks_;
    Keyring keyring_;
    Waiver waiver_;
    std::set<std::string> key_urls_;
    std::vector<PinnedKey> pinned_keys_;
    std::mutex keys_mutex_;
    std::map<std::string, std::string> fetched_keys_;  // the URL of each text
    std::vector<Provider> origins_;
    bool sources_are_open_ = false;
    std::vector<Lock::Pin> missing_pins_;
    Strings left_out_;                      // the profile's repositories that --no-image-repos has left out
    Strings unusable_;                      // repositories, each with its reason
    std::atomic<bool> has_outage_ = false;  // one of those may work later, and is no mere fallback
};

}  // namespace imagebake
