#include "manifest/sources.h"

#include "core/error.h"
#include "core/layout.h"

namespace imagebake {
namespace {

/// A manifest is the image's word, and must not lead to a file of the host.
std::string recorded_url(const Json& value) {
    auto url = value.get<std::string>();
    if (is_remote(url)) return url;
    throw bad_input(std::string(layout::manifest) + " in the image names a source that is neither https:// nor http://",
                    "bake the original image again");
}

RecordedRepository parse_recorded_repository(const Json& item) {
    RecordedRepository repository{
        .url = recorded_url(item.at("url")),
        .from = item.at("from") == "--repo" ? Origin::flag("--repo") : Origin{.name = item.at("from")},
        .suite = item.value("suite", ""),
        .components = item.value("components", Strings()),
        .keys = item.value("keys", Strings()),
        .signed_metadata = item.value("repo_gpgcheck", false),
        .fallback = item.value("fallback", false),
        .only_on = item.value("only_on", "")};
    if (item.contains("key_url")) {
        repository.key_url = recorded_url(item["key_url"]);
        repository.fingerprints = item.at("fingerprints").get<Strings>();
    }
    return repository;
}

Json recorded_repository_document(const RecordedRepository& repository) {
    Json item{{"url", repository.url}, {"from", repository.from.name}};
    if (!repository.suite.empty()) item["suite"] = repository.suite;
    if (!repository.components.empty()) item["components"] = repository.components;
    if (!repository.keys.empty()) item["keys"] = repository.keys;
    if (!repository.key_url.empty())
        item.update({{"key_url", repository.key_url}, {"fingerprints", repository.fingerprints}});
    if (repository.signed_metadata) item["repo_gpgcheck"] = true;
    if (repository.fallback) item["fallback"] = true;
    if (!repository.only_on.empty()) item["only_on"] = repository.only_on;
    return item;
}

}  // namespace

bool is_remote(const std::string& url) {
    return lower(url).starts_with("https://") || lower(url).starts_with("http://");
}

SourceRecord SourceRecord::from_manifest(const Json& document) {
    SourceRecord record{.fingerprints = document.value("fingerprints", Strings())};
    for (const auto& item : document.value("repositories", Json::array()))
        record.repositories.push_back(parse_recorded_repository(item));
    if (document.contains("mirror")) record.mirrors.kubernetes = recorded_url(document["mirror"]);
    if (document.contains("containerd_mirror")) record.mirrors.containerd = recorded_url(document["containerd_mirror"]);
    return record;
}

Json SourceRecord::document() const {
    auto document = Json::object();
    for (const auto& source : repositories) document["repositories"].push_back(recorded_repository_document(source));
    if (!mirrors.kubernetes.empty()) document["mirror"] = mirrors.kubernetes;
    if (!mirrors.containerd.empty()) document["containerd_mirror"] = mirrors.containerd;
    if (!fingerprints.empty()) document["fingerprints"] = fingerprints;
    return document;
}

}  // namespace imagebake
