#include "packages/source_record.h"

#include "core/error.h"
#include "core/layout.h"
#include "host/digest.h"

namespace imagebake {
namespace {

/// A manifest is the image's word, and must not lead to a file of the host.
std::string recorded_url(const Json& value) {
    auto url = value.get<std::string>();
    if (is_remote(url)) return url;
    throw bad_input(std::string(layout::manifest) + " in the image names a source that is neither https:// nor http://",
                    "bake the original image again");
}

NamedSource recorded_source(const Json& item) {
    NamedSource source{.spec = {.url = recorded_url(item.at("url")),
                                .suite = item.value("suite", ""),
                                .components = item.value("components", Strings()),
                                .signed_metadata = item.value("repo_gpgcheck", false),
                                .fallback = item.value("fallback", false),
                                .only_on = item.value("only_on", ""),
                                .why = {.origin = item.at("from"), .author = Author::user, .is_baked = true}},
                       .keys = texts(item.value("keys", Strings()), from_base64),
                       .is_recorded = true};
    if (item.contains("key_url"))
        source.spec.pinned_key = {.url = recorded_url(item["key_url"]),
                                  .fingerprints = item.at("fingerprints").get<Strings>()};
    return source;
}

Json source_document(const NamedSource& source) {
    const auto& spec = source.spec;
    Json item{{"url", spec.url}, {"from", spec.why.origin}};
    if (!spec.suite.empty()) item["suite"] = spec.suite;
    if (!spec.components.empty()) item["components"] = spec.components;
    if (!source.keys.empty()) item["keys"] = texts(source.keys, to_base64);
    if (spec.pinned_key)
        item.update({{"key_url", spec.pinned_key->url}, {"fingerprints", spec.pinned_key->fingerprints}});
    if (spec.signed_metadata) item["repo_gpgcheck"] = true;
    if (spec.fallback) item["fallback"] = true;
    if (!spec.only_on.empty()) item["only_on"] = spec.only_on;
    return item;
}

}  // namespace

bool is_remote(const std::string& url) {
    return lower(url).starts_with("https://") || lower(url).starts_with("http://");
}

SourceRecord SourceRecord::from_manifest(const Json& document) {
    SourceRecord record{.fingerprints = document.value("fingerprints", Strings())};
    for (const auto& item : document.value("repositories", Json::array()))
        record.repositories.push_back(recorded_source(item));
    if (document.contains("mirror")) record.mirrors.kubernetes = recorded_url(document["mirror"]);
    if (document.contains("containerd_mirror")) record.mirrors.containerd = recorded_url(document["containerd_mirror"]);
    return record;
}

Json SourceRecord::document() const {
    auto document = Json::object();
    for (const auto& source : repositories) document["repositories"].push_back(source_document(source));
    if (!mirrors.kubernetes.empty()) document["mirror"] = mirrors.kubernetes;
    if (!mirrors.containerd.empty()) document["containerd_mirror"] = mirrors.containerd;
    if (!fingerprints.empty()) document["fingerprints"] = fingerprints;
    return document;
}

}  // namespace imagebake
