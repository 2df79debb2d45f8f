#pragma once

#include "core/interrupt.h"
#include "host/outage.h"
#include "packages/fetcher.h"
#include "packages/openpgp.h"
#include "packages/repository.h"

namespace imagebake {

/// The lists of packages of one repository, verified as far as it is signed.
struct Indexes {
    std::vector<Address> mirrors{};                // the one that answered comes first
    std::vector<fs::path> lists{};                 // still compressed
    std::map<fs::path, std::string> components{};  // of apt's lists
    std::optional<fs::path> advisories{};
    Settings release{};
    bool last_resort = false;  // apt's NotAutomatic, as on backports
};

/// One mirror of one repository, and what reading it takes.
struct Mirror {
    static constexpr auto list_limit = 512 * mib;

    const Repository& repository;
    const Keyring& trusted;  // all of the image's and the profile's
    std::string arch;        // as the image's packages spell it
    std::string codename;    // the image's suite
    bool allow_unsigned;
    bool wants_advisories;
    Fetcher& fetcher;
    const Scratch& scratch;
    Address address{};
    Strings index_hashes{};  // those that a metalink allows

    [[nodiscard]] Address at(const std::string& relative) const;
    /// The text of the file `name`, if one of the keys has signed it. With no `data` the signature is that file.
    [[nodiscard]] std::string verified(const std::string& name, const Certificates& keys, const std::string& signature,
                                       const std::optional<std::string>& data) const;
};

/// Calls `read` on each of the repository's mirrors until one serves it properly. Throws with the reasons if none does,
/// as an `Outage` if one of them may yet.
[[nodiscard]] Indexes read_first_mirror(Mirror mirror, const std::function<Indexes(const Mirror&)>& read);

/// What `fetch` returns, or nothing if it fails. The first failure is kept, since it is the one to report. An
/// outage passes through, since it does not say that the file is missing.
template <typename Fetch>
auto try_fetching(std::optional<Error>& first_failure, Fetch fetch) -> std::optional<decltype(fetch())> {
    try {
        return fetch();
    } catch (const Outage&) {
        throw;
    } catch (const Error& error) {
        stop_if_hopeless(error);
        if (!first_failure) first_failure = error;
        return std::nullopt;
    }
}

}  // namespace imagebake
