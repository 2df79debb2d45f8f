#include "packages/solv/lacking.h"

namespace imagebake {
namespace {

Id newest_of(const PackagePool& pool, const Ids& ids) {
    return *std::max_element(ids.begin(), ids.end(), [&](Id one, Id other) { return pool.is_older(one, other); });
}

/// How dnf or apt would be asked for what provides it. Empty for a condition, and for what rpm itself provides.
std::string name_to_ask_for(const PackagePool& pool, Id relation) {
    const std::string text = pool_dep2str(pool.get(), relation);
    if (text.starts_with("rpmlib(") || has(text, " IF ") || has(text, " if ") || has(text, " unless ")) return {};
    const auto parts = words(text.substr(std::min(text.find_first_not_of('('), text.size())));
    const bool is_exact = pool.format == PackageFormat::rpm && parts.size() == 3 && parts[1] == "=";
    return is_exact || parts.empty() ? text : parts[0];
}

}  // namespace

std::vector<PackageRequest> find_lacking(const PackagePool& pool, const std::vector<PackageRequest>& requests) {
    std::vector<PackageRequest> lacking;
    Ids coming;
    for (const auto& request : requests) {
        const auto offers =
            pool.select(request.provides.empty() ? request.name : request.provides, request.version).ids;
        if (offers.empty()) {
            lacking.push_back(request);
        } else {
            coming.push_back(newest_of(pool, offers));
        }
    }
    for (std::size_t i = 0; i < coming.size(); ++i) {
        for (const Id relation : pool.relations(coming[i], SOLVABLE_REQUIRES)) {
            const auto providers = pool.providers(relation);
            const auto is_at_hand = [&](Id id) { return pool.is_installed(id) || contains(coming, id); };
            if (std::any_of(providers.begin(), providers.end(), is_at_hand)) continue;
            if (!providers.empty()) {
                coming.push_back(newest_of(pool, providers));
                continue;
            }
            const auto name = name_to_ask_for(pool, relation);
            if (!name.empty() && !contains(texts(lacking, std::mem_fn(&PackageRequest::name)), name))
                lacking.push_back({.name = name, .reason = "needed by " + pool.name_of(coming[i])});
        }
    }
    return lacking;
}

}  // namespace imagebake
