#include "packages/solv/solve.h"

#include "packages/solv/jobs.h"
#include "packages/solv/lacking.h"

namespace imagebake {
namespace {

/// One run of the solver, and the reading of its result.
class Attempt {
public:
    Attempt(const PackagePool& pool, const PackageNeeds& needs, const Leeway& leeway)
        : pool_(pool), needs_(needs), jobs_(pool, needs, leeway), solver_(solver_create(pool.get()), solver_free) {
        solver_set_flag(solver_.get(), SOLVER_FLAG_IGNORE_RECOMMENDED, 1);
        solver_set_flag(solver_.get(), SOLVER_FLAG_FOCUS_INSTALLED, needs.upgrade == Upgrade::none ? 1 : 0);
        solver_set_flag(solver_.get(), SOLVER_FLAG_ALLOW_VENDORCHANGE, 1);
    }

    Solution solve() {
        Solution solution{.problems = jobs_.problems, .has_substitutes = jobs_.has_substitutes};
        const int count = solver_solve(solver_.get(), jobs_.queue.get());
        for (Id problem = 1; problem <= count; ++problem)
            solution.problems.emplace_back(solver_problem2str(solver_.get(), problem));
        if (!solution.problems.empty()) return solution;

        const std::unique_ptr<::Transaction, void (*)(::Transaction*)> steps(solver_create_transaction(solver_.get()),
                                                                             transaction_free);
        transaction_order(steps.get(), 0);
        for (const Id id : Ids(steps->steps.elements, steps->steps.elements + steps->steps.count))
            (pool_.is_installed(id) ? going_ : coming_).push_back(id);

        auto& transaction = solution.transaction = {.unhold = needs_.unhold, .hold = needs_.hold};
        for (const Id id : coming_) transaction.installs.push_back(install_of(id));
        for (const Id id : going_) {
            const Id successor = transaction_obs_pkg(steps.get(), id);
            const auto removal = removal_of(id, successor);
            if (!removal) continue;
            transaction.removals.push_back(*removal);
            // The solver lets any package go for one that obsoletes it.
            if (jobs_.is_essential(id) && !contains(pool_.providers(pool_.solvable(id)->name), successor))
                solution.problems.push_back(removal->package.name + " is essential, and would be " + removal->reason);
        }
        for (const auto& [id, release] : jobs_.kernels.kernels()) {
            if (contains(coming_, id)) transaction.new_kernel = release;
        }
        transaction.removed_kernels = needs_.kernels.removed;
        transaction.kept_back = kept_back();
        return solution;
    }

private:
    /// The other version of the same package among these, or 0.
    [[nodiscard]] Id namesake(Id id, const Ids& among) const {
        const auto is_namesake = [&](Id other) { return pool_.solvable(other)->name == pool_.solvable(id)->name; };
        const auto found = std::find_if(among.begin(), among.end(), is_namesake);
        return found == among.end() || jobs_.coexisting.contains(id) ? 0 : *found;
    }

    /// The name of the first of these that has this relation to the package, or empty.
    [[nodiscard]] std::string who(const Ids& among, Id kind, Id id) const {
        const auto found =
            std::find_if(among.begin(), among.end(), [&](Id other) { return pool_.names(other, kind, id); });
        return found == among.end() ? "" : pool_.name_of(*found);
    }

    /// Whether dpkg must configure another new package before it unpacks this one.
    [[nodiscard]] bool needs_earlier(Id id) const {
        for (const Id relation : pool_.relations(id, SOLVABLE_REQUIRES, 1)) {
            const auto providers = pool_.providers(relation);
            const auto name = words(pool_dep2str(pool_.get(), relation)).at(0);
            // It is content with a package of that very name, if its old version would have done too.
            const auto suffices = [&](Id other) {
                return pool_.is_installed(other) && (pool_.name_of(other) == name || !contains(going_, other));
            };
            const auto is_coming = [&](Id other) { return other != id && contains(coming_, other); };
            if (std::none_of(providers.begin(), providers.end(), suffices) &&
                std::any_of(providers.begin(), providers.end(), is_coming))
                return true;
        }
        return false;
    }

    [[nodiscard]] Install install_of(Id id) const {
        auto* solvable = pool_.solvable(id);
        Install install{.package = pool_.package_of(id),
                        .origin = pool_.sources.at(solvable->repo).origin,
                        .download_size = solvable_lookup_num(solvable, SOLVABLE_DOWNLOADSIZE, 0),
                        .installed_size = pool_.size_of(id),
                        .coexists = jobs_.coexisting.contains(id),
                        .needs_earlier = needs_earlier(id),
                        .advisories = jobs_.policy.advisories(id, Upgrade::all)};
        if (const char* location = solvable_lookup_location(solvable, nullptr)) install.location = location;
        Id algorithm = 0;
        if (const char* hex = solvable_lookup_checksum(solvable, SOLVABLE_CHECKSUM, &algorithm))
            install.checksum = {solv_chksum_type2str(algorithm), hex};
        if (const Id old = namesake(id, going_); old != 0) {
            install.replaces = pool_.package_of(old);
            install.replaced_size = pool_.size_of(old);
            install.is_downgrade = pool_.is_older(id, old);
        }
        // No index says what a script does. These are the packages whose scripts run dracut or update-initramfs.
        const auto& name = install.package.name;
        install.rebuilds_initramfs = (glob_matches("kernel*-modules", name) || name.starts_with("linux-modules-")) &&
                                     jobs_.kernels.belongs_to_installed(id);
        if (jobs_.requested.contains(id)) install.request = jobs_.requested.at(id);
        if (jobs_.reasons.contains(id)) {
            install.reason = jobs_.reasons.at(id);
        } else {
            const auto user = who(coming_, SOLVABLE_REQUIRES, id);
            install.reason = user.empty() ? "a dependency" : "needed by " + user;
            install.is_dependency = true;
        }
        return install;
    }

    /// Nothing if the package merely changes its version.
    [[nodiscard]] std::optional<Removal> removal_of(Id id, Id successor) const {
        if (namesake(id, coming_) != 0) return std::nullopt;
        Removal removal{
            .package = pool_.package_of(id), .kind = Removal::Kind::implied, .installed_size = pool_.size_of(id)};
        if (successor != 0 && pool_.name_of(successor) != removal.package.name) {
            removal.kind = Removal::Kind::obsolete;
            removal.reason = "replaced by " + pool_.name_of(successor);
        } else if (jobs_.reasons.contains(id)) {
            removal.kind = Removal::Kind::asked;
            removal.reason = jobs_.reasons.at(id);
        } else {
            removal.reason = why_it_goes(id);
        }
        return removal;
    }

    [[nodiscard]] std::string why_it_goes(Id id) const {
        for (const Id other : coming_) {
            if (pool_.names(other, SOLVABLE_CONFLICTS, id) || pool_.names(id, SOLVABLE_CONFLICTS, other))
                return "conflicts with " + pool_.name_of(other);
        }
        for (const Id other : going_) {
            if (pool_.names(id, SOLVABLE_REQUIRES, other))
                return "needs " + pool_.package_of(other).str() + ", which goes";
        }
        return "what it needs goes";
    }

    [[nodiscard]] bool is_held_for_kubernetes(const std::string& name) const {
        return std::any_of(needs_.met.begin(), needs_.met.end(), [&](const PackageSpec& spec) {
            return spec.name == name && spec.hold == true && spec.why.is_from(Origin::Kind::kubernetes);
        });
    }

    [[nodiscard]] bool is_no_fix(Id newer) const {
        return needs_.upgrade == Upgrade::security && jobs_.policy.advisories(newer, Upgrade::security).empty();
    }

    [[nodiscard]] std::string why_it_stays(Id id, Id newer) const {
        if (jobs_.policy.held().contains(pool_.name_of(id)))
            return is_held_for_kubernetes(pool_.name_of(id)) ? "it is held, and moves with --kubernetes VERSION"
                                                             : "it is held";
        if (jobs_.barred.contains(newer)) return "the profile pins or holds it";
        if (jobs_.policy.forbids(newer)) return "the image excludes that version";
        if (jobs_.policy.priority(newer) < jobs_.policy.priority(id)) return "the image pins it";
        if (needs_.upgrade == Upgrade::none) return "the profile asks for no upgrade";
        const auto& kernels = jobs_.kernels.kernels();
        const auto brings = [&](const auto& kernel) { return pool_.names(newer, SOLVABLE_REQUIRES, kernel.first); };
        if (kernels.contains(newer) || std::any_of(kernels.begin(), kernels.end(), brings))
            return "only --upgrade-kernel changes kernels";
        if (is_no_fix(newer))
            return jobs_.policy.is_classified(newer)
                       ? routine_update
                       : "its source does not mark fixes of security; --upgrade all takes it";
        if (contains(coming_, id) && jobs_.requested.contains(id)) return "the profile asks for another version";
        return "it would take another kernel, a removal, or a package that is not to be had";
    }

    /// With no upgrade, only the packages that the profile names are worth a word.
    [[nodiscard]] std::vector<KeptBack> kept_back() const {
        const auto named = texts(needs_.met, std::mem_fn(&PackageSpec::name));
        const auto& kernels = jobs_.kernels.kernels();
        std::vector<KeptBack> all;
        for (const Id id : pool_.installed()) {
            const Id outcome = contains(going_, id) ? namesake(id, coming_) : id;
            if (outcome == 0 || (needs_.upgrade == Upgrade::none && !contains(named, pool_.name_of(id)))) continue;
            // Of all the packages of all kernels, one speaks for the default kernel.
            const bool speaks =
                kernels.contains(id) && kernels.at(id) == needs_.kernels.current && !needs_.kernels.wanted;
            if (jobs_.coexisting.contains(id) && !speaks) continue;
            // A fix that is not taken says more than a later update.
            const auto is_news = [&](Id other) { return other != 0 && pool_.is_older(outcome, other); };
            Id newer = jobs_.policy.unhindered_upgrade(id, needs_.upgrade);
            if (!is_news(newer)) newer = jobs_.policy.unhindered_upgrade(id, Upgrade::all);
            if (!is_news(newer)) continue;
            auto advisories = jobs_.policy.advisories(newer, Upgrade::security);
            if (outcome != id) {
                for (const auto& settled : jobs_.policy.advisories(outcome, Upgrade::security))
                    std::erase(advisories, settled);
            }
            all.push_back({.package = pool_.package_of(outcome),
                           .on_offer = pool_.package_of(newer).version,
                           .reason = why_it_stays(outcome, newer),
                           .advisories = advisories});
        }
        return all;
    }

    const PackagePool& pool_;
    const PackageNeeds& needs_;
    Jobs jobs_;
    std::unique_ptr<Solver, void (*)(Solver*)> solver_;
    Ids coming_;
    Ids going_;
};

}  // namespace

Solution solve_needs(const PackagePool& pool, const PackageNeeds& needs) {
    auto solution = Attempt(pool, needs, {}).solve();
    if (solution.problems.empty()) return solution;
    // An upgrade by itself never removes a package, so the leeway is worked out without it.
    auto asked = needs;
    asked.upgrade = Upgrade::none;
    solution = Attempt(pool, asked, {.removals = true}).solve();
    if (solution.problems.empty() && needs.upgrade != Upgrade::none)
        return Attempt(pool, needs, {.removals = true, .only = solution.transaction.removals}).solve();
    if (solution.problems.empty()) return solution;

    solution.lacking = find_lacking(pool, needs.install);
    solution.wants_kernel = Attempt(pool, asked, {.removals = true, .kernels = true}).solve().problems.empty();
    const auto held = Policy(pool, needs.unhold).held();
    asked.unhold.insert(asked.unhold.end(), held.begin(), held.end());
    const auto unheld = held.empty() ? Transaction() : Attempt(pool, asked, {.removals = true}).solve().transaction;
    auto touched = texts(unheld.installs, [](const Install& install) { return install.package.name; });
    append(touched, texts(unheld.removals, [](const Removal& removal) { return removal.package.name; }));
    std::erase_if(touched, [&](const std::string& name) { return !held.contains(name); });
    solution.holds_in_the_way = touched;
    return solution;
}

}  // namespace imagebake
