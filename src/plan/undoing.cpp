#include "plan/undoing.h"

#include "core/layout.h"
#include "plan/generalize.h"

namespace imagebake {
namespace {

constexpr auto largest_original = 16 * mib;
constexpr auto all_originals = 64 * mib;

GuestPath copy_of(const GuestPath& place) { return GuestPath(layout::originals) / place.str(); }

bool same_bytes(const Entry& one, const Entry& other) {
    return one.type == other.type && one.content == other.content && one.target == other.target;
}

class UndoPlanner {
public:
    UndoPlanner(const GuestReader& image, const std::vector<WantedEntry>& all_wanted, const Places& places,
                const std::optional<Manifest>& previous, Copies copies)
        : image_(image), places_(places), copies_(copies) {
        for (const auto& wanted : all_wanted) wanted_[places.place_of(wanted)] = &wanted;
        if (!previous) return;
        for (const auto& file : previous->files) earlier_.emplace(places.unfollowed.at(file.entry.path), &file);
        earlier_links_ = previous->removed_links;
    }

    void keep_originals(bool packages_ran) {
        for (const auto& [place, wanted] : wanted_) {
            if (wanted->kind != WantedEntry::Kind::exactly || wanted->entry.type == FileType::directory) continue;
            const auto* now = places_.find(place);
            const auto* ours = earlier_.contains(place) ? earlier_.at(place) : nullptr;
            const bool is_vendors =
                ours == nullptr || ours->origin == Manifest::Before::found ||
                (packages_ran && ours->original && now != nullptr && !same_bytes(*now, ours->entry));
            if (is_vendors && now != nullptr && !now->same_as(wanted->entry) && !is_identity(place)) {
                keep(place, read_whole(*now, place));
            } else if (!is_vendors && ours->original) {
                keep(place, read_whole(*ours->original, copy_of(place)));
            }
        }
        if (kept_bytes_ == 0) return;
        const Entry directory{.path = GuestPath(layout::originals), .type = FileType::directory, .mode = 0700};
        result_.entries.push_back({.entry = directory, .why = {reason}});
    }

    void give_back_originals() {
        for (const auto& [place, ours] : earlier_) {
            if (!ours->original || wanted_.contains(place) || !image_.is(FileType::directory, place.parent())) continue;
            const auto* now = places_.find(place);
            // What a package or a person has put there since is newer than the copy.
            const bool was_changed = now != nullptr && !same_bytes(*now, ours->entry);
            const auto original = was_changed ? *now : read_whole(*ours->original, copy_of(place));
            if (original) give_back(place, *original);
        }
    }

    void track_links() {
        std::map<GuestPath, Entry> removed;
        for (const auto& link : earlier_links_) {
            const auto place = image_.resolve_parent(link.path);
            if (wanted_.contains(place)) {
                if (wanted_.at(place)->is_undoable) removed.emplace(place, link);
                continue;
            }
            const auto target = link.target.starts_with('/') ? GuestPath(link.target) : place.parent() / link.target;
            if (!image_.lstat(place) && image_.stat(place.parent()) && image_.lstat(target)) give_back(place, link);
        }
        for (const auto& [place, wanted] : wanted_) {
            const auto* now = places_.find(place);
            const bool is_ours = earlier_.contains(place) && earlier_.at(place)->origin != Manifest::Before::found;
            if (wanted->is_undoable && now != nullptr && now->type == FileType::link && !is_ours) removed[place] = *now;
        }
        for (const auto& entry : removed) result_.removed_links.push_back(entry.second);
    }

    Undoing take() { return std::move(result_); }

private:
    static constexpr const char* reason = "keeps the image's own files that were replaced, to give them back";

    /// The entry with its bytes, which are at `from`. Nothing if they are too many, a key, or not as they were.
    [[nodiscard]] std::optional<Entry> read_whole(Entry entry, const GuestPath& from) const {
        if (entry.type == FileType::link) return entry;
        const auto size = image_.lstat(from).value_or(FileInfo{}).size;
        if (entry.type != FileType::file || size > largest_original || kept_bytes_ + size > all_originals)
            return std::nullopt;
        const Content content(image_.read(from, largest_original).value_or(""));
        if (content != entry.content || has(content.bytes(), "PRIVATE KEY-----")) return std::nullopt;
        entry.content = content;
        return entry;
    }

    void keep(const GuestPath& place, const std::optional<Entry>& original) {
        if (!original || (copies_ == Copies::none && original->content.size() > 0)) return;
        result_.originals.emplace(place, *original);
        if (original->type != FileType::file || original->content.size() == 0) return;
        kept_bytes_ += original->content.size();
        const Entry copy{.path = copy_of(place), .mode = 0600, .content = original->content};
        result_.entries.push_back({.entry = copy, .why = {reason}});
    }

    void give_back(const GuestPath& place, Entry entry) {
        entry.path = place;
        result_.entries.push_back(
            {.entry = entry, .why = {"comes back as the image had it before an earlier bake"}, .is_given_back = true});
    }

    const GuestReader& image_;
    const Places& places_;
    Copies copies_;
    std::map<GuestPath, const WantedEntry*> wanted_;
    std::map<GuestPath, const Manifest::File*> earlier_;
    std::vector<Entry> earlier_links_;
    std::uint64_t kept_bytes_ = 0;
    Undoing result_;
};

}  // namespace

Undoing plan_undoing(const GuestReader& image, const std::vector<WantedEntry>& all_wanted, const Places& places,
                     const std::optional<Manifest>& previous, bool packages_ran, Copies copies) {
    UndoPlanner planner(image, all_wanted, places, previous, copies);
    planner.keep_originals(packages_ran);
    planner.give_back_originals();
    planner.track_links();
    return planner.take();
}

}  // namespace imagebake
