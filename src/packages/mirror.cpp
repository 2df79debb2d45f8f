#include "packages/mirror.h"

#include "host/log.h"
#include "packages/mirror_list.h"
#include "packages/rpm/dnf_variables.h"

namespace imagebake {

Address Mirror::at(const std::string& relative) const {
    auto file = address;
    file.url = url_under(address.url, relative);
    return file;
}

std::string Mirror::verified(const std::string& name, const Certificates& keys, const std::string& signature,
                             const std::optional<std::string>& data) const {
    return with_context(at(name).shown(), "", [&] {
        return verify_signed(scratch, {.keys = keys, .pinned = trusted.pinned}, signature, data);
    });
}

Indexes read_first_mirror(Mirror mirror, const std::function<Indexes(const Mirror&)>& read) {
    const auto& repository = mirror.repository;
    if (has(repository.mirror_list + join(repository.urls), ".REGION."))
        throw unmet("it is part of Red Hat's RHUI, which answers only instances in the cloud");
    Strings failures;
    std::size_t outages = 0;
    const auto noting_failure = [&](auto fetch) -> std::optional<decltype(fetch())> {
        try {
            return fetch();
        } catch (const Outage& outage) {
            ++outages;
            failures.push_back(outage.message());
        } catch (const Error& error) {
            stop_if_hopeless(error);
            failures.push_back(error.message());
        }
        return std::nullopt;
    };
    const auto fetch_list = [&] {
        const Address address{.url = repository.mirror_list, .from_image = repository.from_image};
        const auto text = mirror.fetcher.text(address);
        return with_context(address.shown(), "", [&] { return parse_mirror_list(text); });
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
    // Each mirror gets one try. Only then is the first that is down waited for.
    auto turns = addresses;
    for (auto& turn : turns) turn.is_waited_for = addresses.size() == 1;
    for (std::size_t i = 0; i < turns.size(); ++i) {
        mirror.address = turns[i];
        const auto earlier_outages = outages;
        if (auto indexes = noting_failure([&] { return read(mirror); })) {
            if (!failures.empty()) log::info("used another mirror after " + failures.back());
            const auto is_it = [&](const Address& address) { return address.url == mirror.address.url; };
            indexes->mirrors.assign(std::find_if(addresses.begin(), addresses.end(), is_it), addresses.end());
            return *indexes;
        }
        if (outages > earlier_outages && !turns.back().is_waited_for) turns.push_back(addresses[i]);
    }
    const auto reasons = failures.empty() ? "it lists no mirror" : join_some(failures, 2, "; ");
    if (outages > 0) throw Outage(reasons);
    throw unmet(reasons);
}

}  // namespace imagebake
