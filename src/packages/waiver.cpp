#include "packages/waiver.h"

#include <set>

#include "host/http.h"
#include "packages/rpm/dnf_variables.h"

namespace imagebake {
namespace {

/// A server's URL without its secrets, or a directory's absolute path.
std::string plain_place(const std::string& text) {
    const auto url = has(text, ":/") ? Url::parse(text) : std::nullopt;
    std::string place = url && url->scheme != "file"
                            ? url->shown()
                            : (fs::current_path() / (url ? url->path : text)).lexically_normal().string();
    while (place.ends_with('/')) place.pop_back();
    return place;
}

}  // namespace

Waiver::Waiver(const PackageOptions& options, const Strings& candidates, const Settings& dnf_variables)
    : names_(options.unsigned_sources) {
    for (const auto& name : names_) places_.push_back(plain_place(expand_dnf_variables(name, dnf_variables)));
    if (!options.allow_unsigned) return;
    const auto spelled = texts(candidates, plain_place);
    const std::set<std::string> distinct(spelled.begin(), spelled.end());
    if (distinct.size() > 1) {
        throw bad_input(
            "--allow-unsigned does not say which source it is for: " + join({distinct.begin(), distinct.end()}),
            "name each that is unsigned, as in " + flag_for(*distinct.begin()));
    }
    places_.insert(places_.end(), distinct.begin(), distinct.end());
    covers_lock_ = distinct.empty();
}

bool Waiver::covers(const std::string& place) const {
    return !places_.empty() && contains(places_, plain_place(place));
}

bool Waiver::covers(const Repository& repository) const {
    // An apt source is named after its suite, which others share.
    if (repository.suite.empty() && contains(names_, repository.name)) return true;
    if (!repository.mirror_list.empty() && covers(repository.mirror_list)) return true;
    return std::any_of(repository.urls.begin(), repository.urls.end(),
                       [&](const std::string& url) { return covers(url); });
}

bool Waiver::covers(const Lock::Pin& pin) const {
    if (covers_lock_ || contains(names_, pin.source)) return true;
    if (!has(pin.source, ":/")) return false;
    const auto file = plain_place(pin.source);
    return std::any_of(places_.begin(), places_.end(),
                       [&](const std::string& place) { return file.starts_with(place + "/"); });
}

std::string Waiver::flag_for(const std::string& place) {
    return "--allow-unsigned=" + shell_quote(has(place, ":/") ? shown_url(place) : place);
}

}  // namespace imagebake
