#include "packages/mirror.h"

#include "host/log.h"
#include "packages/openpgp.h"
#include "packages/rpm/dnf_variables.h"

namespace imagebake {

Address Mirror::at(const std::string& relative) const { return {url_under(address.url, relative), address.from_image}; }

std::string Mirror::verified(const std::string& name, const Strings& keys, const std::string& signature,
                             const std::optional<std::string>& data) const {
    return with_context(at(name).shown(), "", [&] { return verify_signed(scratch, keys, signature, data); });
}

Indexes read_first_mirror(Mirror mirror, const std::function<Indexes(const Mirror&)>& read) {
    const auto& repository = mirror.repository;
    if (has(repository.mirror_list + join(repository.urls), ".REGION."))
        throw unmet("it is part of Red Hat's RHUI, which answers only instances in the cloud");
    Strings failures;
    const auto noting_failure = [&](auto fetch) {
        std::optional<Error> failure;
        auto fetched = try_fetching(failure, fetch);
        if (failure) failures.push_back(failure->message());
        return fetched;
    };
    const auto fetch_list = [&] {
        return parse_mirror_list(mirror.fetcher.text({repository.mirror_list, repository.from_image}));
    };
    auto listed = repository.mirror_list.empty() ? MirrorList() : noting_failure(fetch_list).value_or(MirrorList());
    // AlmaLinux's lists leave $basearch for the client to fill in.
    for (auto& url : listed.urls) url = expand_dnf_variables(url, repository.variables);
    append(listed.urls, repository.urls);
    mirror.index_hashes = listed.index_hashes;

    std::vector<Address> addresses;
    for (const auto& url : listed.urls) {
        if (addresses.size() < 8) addresses.push_back({url, repository.from_image});
    }
    for (auto address = addresses.begin(); address != addresses.end(); ++address) {
        mirror.address = *address;
        auto indexes = noting_failure([&] { return read(mirror); });
        if (!indexes) continue;
        if (!failures.empty()) log::info("used another mirror after " + failures.back());
        indexes->mirrors.assign(address, addresses.end());
        return *indexes;
    }
    throw unmet(failures.empty() ? "it lists no mirror" : join_some(failures, 2, "; "));
}

}  // namespace imagebake
