#include "plan/plan.h"

#include <fmt/core.h>

#include <deque>

#include "core/layout.h"
#include "profile/document.h"

namespace imagebake {
namespace {

class FilePlanner {
public:
    FilePlanner(const Tree& tree, const std::optional<Manifest>& previous) : tree_(tree) {
        if (!previous) return;
        for (const auto& file : previous->files) earlier_.emplace(tree.unfollowed.at(file.entry.path), &file);
    }

    void add(const Wish& wish) {
        const auto& place = tree_.place_of(wish);
        if (wish.confined_to && !place.is_within(tree_.followed.at(*wish.confined_to))) {
            complain(wish,
                     fmt::format("{} leads through a link to {}, outside {}", wish.entry.path.str(), place.str(),
                                 wish.confined_to->str()),
                     "unpack the archive where the link points, or remove the link");
            return;
        }
        const auto [slot, is_new] = wanted_.emplace(place, &wish);
        const auto& other = *slot->second;
        const bool agree = (other.kind == Wish::Kind::absent) == (wish.kind == Wish::Kind::absent) &&
                           other.entry.type == wish.entry.type;
        if (is_new || (agree && wish.kind != Wish::Kind::exactly)) return;
        // Among the user's files the later one wins. What imagebake itself writes cannot be overridden.
        if (other.why.author == Author::imagebake && !agree_exactly(other, wish)) {
            complain(wish, fmt::format("{} is imagebake's own ({})", place.str(), other.why.reason),
                     "choose another path");
        } else {
            slot->second = &wish;
        }
    }

    void add_parents() {
        for (const auto& [place, wish] : std::map(wanted_)) {
            for (auto parent = place.parent(); wish->kind != Wish::Kind::absent && !parent.is_root();
                 parent = parent.parent()) {
                if (const auto found = wanted_.find(parent); found != wanted_.end()) {
                    if (found->second->entry.type == FileType::directory) break;
                    complain(*wish,
                             fmt::format("{} lies under {}, which the profile makes no directory", place.str(),
                                         parent.str()),
                             "change one of the two");
                    break;
                }
                wanted_[parent] = &implied_.emplace_back(Wish{Entry::directory(parent), wish->why, Wish::Kind::exists});
                implied_places_.insert(parent);
            }
        }
    }

    /// Takes away what an earlier bake wrote and nobody wants now. Children come before their directories.
    void remove_stale(Plan& plan) {
        for (auto old = earlier_.rbegin(); old != earlier_.rend(); ++old) {
            const auto& [place, file] = *old;
            const auto* now = tree_.find(place);
            const auto wish = wanted_.find(place);
            const bool is_wanted = wish != wanted_.end() && (wish->second->entry.type == FileType::directory) ==
                                                                (file->entry.type == FileType::directory);
            if (now == nullptr || is_wanted || file->origin == Manifest::Origin::found || now->type != file->entry.type)
                continue;
            if (now->type == FileType::directory) {
                const auto& children = tree_.children.at(place);
                const auto goes = [&](const GuestPath& child) { return removed_.contains(child); };
                if (file->origin != Manifest::Origin::created || !std::all_of(children.begin(), children.end(), goes))
                    continue;
            }
            if (file->origin == Manifest::Origin::replaced && wish == wanted_.end()) {
                plan.warnings.push_back(
                    {place.str() + " is removed, and the image's own file that it had replaced does not come back",
                     "bake the original image to keep that file"});
            }
            removed_.insert(place);
            plan.steps.push_back({*now, std::nullopt, "an earlier bake wrote it, and this profile does not want it"});
        }
    }

    void meet_wishes(Plan& plan, Manifest& manifest) {
        std::vector<Step> writes;
        for (const auto& [place, wish] : wanted_) {
            const auto* now = removed_.contains(place) ? nullptr : tree_.find(place);
            if (wish->kind == Wish::Kind::absent) {
                if (now != nullptr) plan.steps.push_back({*now, std::nullopt, wish->why.reason});
                continue;
            }
            auto entry = wish->entry;
            entry.path = place;
            const bool met =
                now != nullptr && (wish->kind == Wish::Kind::exists ? now->type == entry.type : now->same_as(entry));
            if (!met && can_write(*wish, place, now))
                writes.push_back({now == nullptr ? std::nullopt : std::optional(*now), entry, wish->why.reason});
            if (!met && now != nullptr && now->type == FileType::file && entry.target == "/dev/null") {
                plan.warnings.push_back({place.str() + " is somebody's own unit file, and the mask replaces it"});
            }

            const auto old = earlier_.find(place);
            auto origin = met              ? Manifest::Origin::found
                          : now == nullptr ? Manifest::Origin::created
                                           : Manifest::Origin::replaced;
            if (old != earlier_.end() && old->second->origin != Manifest::Origin::found) origin = old->second->origin;
            if (origin != Manifest::Origin::found) plan.owned.push_back(place);
            if (origin != Manifest::Origin::found || !implied_places_.contains(place))
                manifest.files.push_back({met ? *now : entry, origin, wish->is_payload});
        }
        append(plan.steps, writes);
    }

    void throw_problems() const {
        if (!problems_.empty()) throw Error(ExitStatus::unmet, problems_);
    }

private:
    static bool agree_exactly(const Wish& one, const Wish& other) {
        return other.kind != Wish::Kind::absent &&
               (one.kind == Wish::Kind::exists ? one.entry.type == other.entry.type : one.entry.same_as(other.entry));
    }

    bool can_write(const Wish& wish, const GuestPath& place, const Entry* now) {
        if (now != nullptr && (now->type == FileType::directory) != (wish.entry.type == FileType::directory)) {
            complain(wish,
                     fmt::format("{} is a {} in the image, and cannot become a {}", place.str(), name_of(now->type),
                                 name_of(wish.entry.type)),
                     "choose another path");
        } else if (wish.entry.type == FileType::file && !wish.entry.content.is_at_hand()) {
            complain(wish, place.str() + " has changed since it was baked, and the manifest does not hold its content",
                     "pass the original profile with --profile");
        } else if (place.is_within("/proc"_guest) || place.is_within("/sys"_guest) || place.is_within("/dev"_guest) ||
                   place.is_within("/run"_guest)) {
            complain(wish, place.str() + " would be hidden at boot, when a virtual filesystem is mounted over it",
                     "choose another path");
        } else {
            return true;
        }
        return false;
    }

    void complain(const Wish& wish, std::string message, std::string hint) {
        Problem problem{std::move(message), std::move(hint), wish.why.where};
        if (problems_.size() < 20 && !contains(problems_, problem)) problems_.push_back(std::move(problem));
    }

    const Tree& tree_;
    std::map<GuestPath, const Manifest::File*> earlier_;
    std::map<GuestPath, const Wish*> wanted_;
    std::deque<Wish> implied_;
    std::set<GuestPath> implied_places_;
    std::set<GuestPath> removed_;
    std::vector<Problem> problems_;
};

void plan_hooks(const Materials& materials, const std::optional<Manifest>& previous, Plan& plan, Manifest& manifest) {
    auto done = previous ? previous->hooks : std::vector<Manifest::Hook>();
    if (materials.from_manifest) manifest.hooks = done;
    for (const auto& hook : materials.hooks) {
        const auto fingerprint = hook.fingerprint();
        const auto ran =
            std::find_if(done.begin(), done.end(), [&](const auto& old) { return old.sha256 == fingerprint; });
        if (ran == done.end() || !materials.from_manifest) manifest.hooks.push_back({hook.public_name, fingerprint});
        if (ran == done.end()) {
            plan.hooks.push_back(hook);
        } else {
            done.erase(ran);
        }
    }
}

}  // namespace

Change Step::change() const {
    return {!before ? Change::Kind::added
            : after ? Change::Kind::changed
                    : Change::Kind::removed,
            subject().path, subject().type};
}

Plan make_plan(const Profile& profile, const Materials& materials, const Wishes& wishes, const Tree& tree,
               const std::optional<Manifest>& previous, const Strings& installed, const Strings& substituted) {
    Plan plan;
    plan.unknown = wishes.unknown;
    Manifest manifest{profile.name, profile_document(profile, Audience::everyone),
                      previous ? previous->packages : Strings()};
    manifest.substituted = substituted;
    append(manifest.packages, installed);
    std::sort(manifest.packages.begin(), manifest.packages.end());
    plan_hooks(materials, previous, plan, manifest);

    const auto& place = tree.unfollowed.at(GuestPath(layout::manifest));
    FilePlanner planner(tree, previous);
    for (const auto& wish : wishes.all) {
        if (tree.place_of(wish) == place)
            throw Error(ExitStatus::unmet,
                        {{place.str() + " is imagebake's own", "choose another path", wish.why.where}});
        if (wish.entry.path.str() == layout::ruleset && wish.why.author == Author::imagebake)
            manifest.ruleset_fnv1a = fnv1a(wish.entry.content.bytes());
        planner.add(wish);
    }
    planner.add_parents();
    planner.remove_stale(plan);
    planner.meet_wishes(plan, manifest);
    planner.throw_problems();

    // The hash of a short secret gives the secret away.
    const auto is_secret = [](const Manifest::File& file) { return file.is_payload && (file.entry.mode & 04U) == 0; };
    const bool guarded =
        !manifest.hooks.empty() || std::any_of(manifest.files.begin(), manifest.files.end(), is_secret);
    const auto entry = Entry::file(place, manifest.text(), guarded ? 0600 : 0644);
    const auto* now = tree.find(place);
    if (now == nullptr || !now->same_as(entry)) {
        plan.steps.push_back({now == nullptr ? std::nullopt : std::optional(*now), entry,
                              "records what was baked, for the verifier and later bakes"});
    }
    plan.owned.push_back(place);
    return plan;
}

}  // namespace imagebake
