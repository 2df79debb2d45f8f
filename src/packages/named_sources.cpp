#include "packages/named_sources.h"

#include <map>

#include "core/url_text.h"
#include "host/http.h"
#include "packages/certificate.h"

namespace imagebake {
namespace {

RepositorySpec spec_of_flag(const std::string& flag) {
    const bool is_url = has(flag, "://") || flag.starts_with("file:");
    const auto parts = is_url ? words(flag) : Strings{url_under("file:///", fs::absolute(flag).string().substr(1))};
    RepositorySpec spec{.url = parts.at(0),
                        .suite = parts.size() > 1 ? parts[1] : "",
                        .components = parts.size() > 2 ? Strings(parts.begin() + 2, parts.end()) : Strings()};
    spec.why = Why::of_flag("--repo");
    return spec;
}

Certificates keys_in_file(const fs::path& file) {
    const auto text = read_named_file(file, "the key", 16 * mib);
    if (!is_key_file(text)) throw bad_input(file.string() + " holds no OpenPGP public key");
    return read_certificates(text);
}

NamedSource with_keys(const RepositorySpec& spec) {
    NamedSource source{.spec = spec};
    for (const auto& file : spec.keys) {
        for (const auto& key : keys_in_file(file)) source.keys.push_back(key.packets);
    }
    return source;
}

std::string source_identity(const RepositorySpec& spec) {
    auto url = is_remote(spec.url) ? without_login(spec.url) : spec.url;
    while (url.ends_with('/')) url.pop_back();
    return join({url, spec.suite, join(spec.components)}, " ");
}

NamedSource fit_for_manifest(NamedSource source) {
    source.spec.url = without_login(source.spec.url);
    auto& pinned = source.spec.pinned_key;
    if (pinned && is_remote(pinned->url)) {
        pinned->url = without_login(pinned->url);
    } else if (pinned) {
        for (const auto& key : keys_in_file(Url::parse(pinned->url).value_or(Url{}).path)) {
            if (contains(pinned->fingerprints, key.fingerprint)) source.keys.push_back(key.packets);
        }
        pinned.reset();
    }
    return source;
}

/// The profile's mirrors, or else those of the earlier bake.
SourceRecord mirrors_to_record(const KubernetesSpec& spec, const EarlierSources& earlier) {
    if (!spec.version) return {};
    const auto before = earlier.keeps_profile ? earlier.record : SourceRecord();
    const auto choose = [](const std::string& now, const std::string& then) {
        if (now.empty()) return then;
        return is_remote(now) ? without_login(now) : "";
    };
    return {.mirrors = {.kubernetes = choose(spec.mirrors.kubernetes, before.mirrors.kubernetes),
                        .containerd = choose(spec.mirrors.containerd, before.mirrors.containerd)},
            .fingerprints = spec.fingerprints.empty() ? before.fingerprints : spec.fingerprints};
}

/// Its path is today's, so that the mirror also serves another minor release.
void move_to_recorded_mirror(NamedSource& source, const std::string& site, const std::string& mirror) {
    auto& spec = source.spec;
    if (mirror.empty() || spec.why.speaks_for_host() || !spec.url.starts_with(site + "/")) return;
    spec.url.replace(0, site.size(), mirror);
    if (spec.pinned_key) spec.pinned_key->url.replace(0, site.size(), mirror);
    source.is_recorded = true;
}

}  // namespace

NamedSources name_sources(const PackageOptions& options, const Profile& profile, const EarlierSources& earlier,
                          const VendorSites& vendors) {
    NamedSources named{.own_urls = {profile.kubernetes.mirrors.kubernetes, profile.kubernetes.mirrors.containerd},
                       .record = mirrors_to_record(profile.kubernetes, earlier)};
    // In order, so that the manifest does not depend on which bake named which.
    std::map<std::string, NamedSource> recorded;
    const bool replaces_flags = !options.image_repositories && !options.repositories.empty();
    for (const auto& repository : earlier.record.repositories) {
        const auto source = NamedSource::of(repository);
        const auto& origin = source.spec.why.origin;
        const bool stays = origin.kind == Origin::Kind::command_line
                               ? !replaces_flags
                               : earlier.keeps_profile && !contains(profile.read_anew, origin.name);
        if (stays) recorded.emplace(source_identity(source.spec), source);
    }

    auto specs = profile.repositories;
    for (const auto& flag : options.repositories) specs.push_back(spec_of_flag(flag));
    Strings identities;
    for (const auto& spec : specs) {
        auto source = with_keys(spec);
        const auto identity = identities.emplace_back(source_identity(spec));
        if (spec.why.is_from(Origin::Kind::kubernetes)) {
            move_to_recorded_mirror(source, vendors.makers.kubernetes, named.record.mirrors.kubernetes);
            move_to_recorded_mirror(source, vendors.makers.containerd, named.record.mirrors.containerd);
            if (source.spec.pinned_key && profile.kubernetes.fingerprints.empty())
                append(source.spec.pinned_key->fingerprints, named.record.fingerprints);
        } else if (spec.why.is_from(Origin::Kind::command_line) && recorded.contains(identity)) {
            // The flag may bring a login, but cannot name keys.
            source = recorded.at(identity);
            source.spec.url = spec.url;
            source.spec.why = spec.why;
            source.is_recorded = false;
        } else if (spec.why.speaks_for_host() && is_remote(spec.url)) {
            recorded.insert_or_assign(identity, fit_for_manifest(source));
        }
        if (spec.why.speaks_for_host()) named.own_urls.push_back(spec.url);
        named.repositories.push_back(source);
    }
    std::erase_if(named.own_urls, [&](const std::string& url) { return !is_remote(url) || vendors.serve(url); });

    for (const auto& [identity, source] : recorded) {
        named.record.repositories.push_back(source.record());
        if (!contains(identities, identity)) named.repositories.push_back(source);
    }
    for (const auto& repository : earlier.record.repositories) {
        const auto source = NamedSource::of(repository);
        if (source.spec.why.is_from(Origin::Kind::command_line) && !recorded.contains(source_identity(source.spec)))
            named.forgotten.push_back(source.spec.url);
    }
    return named;
}

}  // namespace imagebake
