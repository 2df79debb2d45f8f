#include "plan/package_sources.h"

#include "host/log.h"
#include "kubernetes/kubeadm.h"
#include "kubernetes/packages.h"
#include "plan/draft.h"

namespace imagebake {
namespace {

NamedSources sources_of(const PackageOptions& options, const Profile& profile, bool extends_manifest,
                        const Survey& survey, const Shipped& shipped) {
    const EarlierSources earlier{.record = survey.manifest ? survey.manifest->sources : SourceRecord(),
                                 .keeps_profile = extends_manifest};
    return name_sources(options, profile, earlier, VendorSites::read(shipped.profile_directory));
}

void warn_of_forgotten_sources(const NamedSources& sources) {
    if (sources.forgotten.empty()) return;
    log::warn(
        {.message = "--repo with --no-image-repos takes the place of an earlier bake's " + join(sources.forgotten),
         .hint = "to keep one, name it with --repo too"});
}

/// An upgrade cannot vouch for a package that came from a directory, or from a source that is not asked now.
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

/// A plan names the images that Kubernetes asks for, and its recipe the SHA-256 of each package.
bool plan_needs_files(const Transaction& transaction, const Profile& profile) {
    const auto has_other_checksum = [](const Install& install) { return install.checksum.algorithm != "sha256"; };
    return (profile.kubernetes.version && brings_kubeadm(transaction)) ||
           std::any_of(transaction.installs.begin(), transaction.installs.end(), has_other_checksum);
}

}  // namespace

SourceRecord sources_to_record(const PackageOptions& options, const Profile& profile, bool extends_manifest,
                               const Survey& survey, const Shipped& shipped) {
    return sources_of(options, profile, extends_manifest, survey, shipped).record;
}

PackageAnswer ask_for_packages(const PackageQuestion& question, MountedDisk& disk, const Goal& goal,
                               const Answers& known, const Shipped& shipped) {
    std::optional<Step> step(std::in_place, disk.run, "Find packages");
    const auto& options = question.options;
    const auto& survey = disk.survey;
    auto needs = question.needs;
    // An upgrade asks even for packages that stay held, so that it can say what is newer.
    const bool may_be_idle = known.kubernetes && needs.upgrade == Upgrade::none;
    const auto sources =
        sources_of(options, may_be_idle ? without_idle_repositories(goal.profile, needs) : goal.profile,
                   goal.extends_manifest, survey, shipped);
    warn_of_forgotten_sources(sources);
    Supplier supplier(options, goal.profile, sources, disk.guest, survey.database, survey.os_release, disk.run);

    std::optional<KernelRelease> latest_kernel;
    if (goal.profile.kernel.kind() == KernelChoice::Kind::latest) {
        latest_kernel = supplier.latest_kernel(needs);
        needs = make_draft(disk, goal,
                           {.latest_kernel = latest_kernel, .kubernetes = known.kubernetes, .images = known.images})
                    .needed;
    }
    auto transaction = supplier.solve(with_node_packages(needs, goal.profile, *survey.packages));
    if (needs.upgrade != Upgrade::none && !options.lock) warn_of_unwatched_packages(supplier, survey);

    const auto& installs = transaction.installs;
    const bool all_here =
        std::none_of(installs.begin(), installs.end(), [](const Install& install) { return install.file.empty(); });
    if (all_here || question.wants_files || question.wants_pins || plan_needs_files(transaction, goal.profile)) {
        if (!installs.empty())
            step.emplace(disk.run, (all_here ? "Verify " : "Fetch and verify ") + count_of(installs.size(), "package"));
        supplier.fetch(transaction);
    }
    auto pins = question.wants_pins ? supplier.pin(transaction) : Lock();
    return {.transaction = std::move(transaction), .latest_kernel = latest_kernel, .pins = std::move(pins)};
}

}  // namespace imagebake
