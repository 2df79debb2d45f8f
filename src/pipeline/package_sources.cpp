#include "pipeline/package_sources.h"

#include "host/locations.h"
#include "host/log.h"
#include "plan/runtime.h"

namespace imagebake {
namespace {

NamedSources sources_of(const PackageOptions& options, const Profile& profile, const Goal& goal, const Survey& survey) {
    const EarlierSources earlier{.record = survey.manifest ? survey.manifest->sources : SourceRecord(),
                                 .keeps_profile = goal.extends_manifest};
    return name_sources(options, profile, earlier, VendorSites::read(data_directory() / "profiles"));
}

}  // namespace

SourceRecord sources_to_record(const PackageOptions& options, const Goal& goal, const Survey& survey) {
    return sources_of(options, goal.profile, goal, survey).record;
}

NamedSources sources_to_ask(const PackageOptions& options, const Goal& goal, const Survey& survey,
                            const PackageNeeds& needs) {
    // An upgrade asks even for packages that stay held, so that it can say what is newer.
    const auto profile = needs.upgrade == Upgrade::none ? without_idle_repositories(goal, needs) : goal.profile;
    auto sources = sources_of(options, profile, goal, survey);
    if (!sources.forgotten.empty()) {
        log::warn(
            {.message = "--repo with --no-image-repos takes the place of an earlier bake's " + join(sources.forgotten),
             .hint = "to keep one, name it with --repo too"});
    }
    return sources;
}

void warn_of_unwatched_packages(const Supplier& supplier, const Survey& survey) {
    Strings names;
    for (const auto& package : survey.manifest ? supplier.unoffered() : std::vector<Package>()) {
        if (contains(survey.manifest->packages, package.str())) names.push_back(package.name);
    }
    if (names.empty()) return;
    log::warn({.message = "an earlier bake installed packages that no source has now, so newer versions go unseen: " +
                          join_some(names, 20),
               .hint = "name their source with --repo, --packages or --profile"});
}

}  // namespace imagebake
