#pragma once

#include <chrono>
#include <map>

#include "core/reader.h"
#include "guest/entry.h"
#include "guest/volumes.h"

namespace imagebake {

/// A mounted filesystem of the guest.
struct Filesystem {
    GuestPath mount_point;
    std::string type;
    std::uint64_t free_bytes = 0;
    std::uint64_t free_inodes = 0;

    [[nodiscard]] bool is_fat() const { return type == "vfat"; }
    /// An entry as it would read back from here. FAT keeps no mode, and shows 0755 for everything.
    [[nodiscard]] Entry as_stored(Entry entry) const {
        if (is_fat()) entry.mode = 0755;
        return entry;
    }
};
/// The filesystem that a resolved path lies on.
[[nodiscard]] const Filesystem& filesystem_of(const std::vector<Filesystem>& filesystems, const GuestPath& path);

/// A path that came, went or changed.
struct Change {
    enum class Kind { added, changed, removed };
    Kind kind;
    GuestPath path;
    FileType type;

    bool operator==(const Change&) const = default;
};
[[nodiscard]] std::string name_of(Change::Kind kind);

/// A program of the guest's own, to run inside it as root, with no network.
struct Command {
    Strings arguments;
    std::map<std::string, std::string> environment{};
    std::map<std::string, Content> inputs{};  // offered under `input_directory`, which is not on the guest's disk
    std::vector<Entry> input_tree{};          // likewise, with paths that start from there. Parents come first
    Strings modules{};                        // that the appliance's kernel must have loaded
    std::chrono::seconds limit{600};
    std::function<void(const std::string&)> on_line{};

    static constexpr std::string_view input_directory = "/run/imagebake";
};

struct CommandResult {
    int status = 0;
    std::string output;  // its end, if it was long
    bool timed_out = false;

    [[nodiscard]] bool succeeded() const { return status == 0 && !timed_out; }
};

using Labels = std::map<GuestPath, std::string>;

/// A guest that can be changed. Every path given here must already be resolved.
class Guest : public GuestReader {
public:
    /// Creates or replaces entries. Parents come before their children.
    virtual void put(const std::vector<Entry>& entries) = 0;
    /// Removes files, links and whole directories.
    virtual void remove(const std::vector<GuestPath>& paths) = 0;
    /// Whatever the program leaves running is ended with it.
    virtual CommandResult run(const Command& command) = 0;

    /// `changes` lists all that has happened since `watch`.
    virtual void watch() = 0;
    virtual std::vector<Change> changes() = 0;
    /// Every path and its type.
    [[nodiscard]] virtual std::map<GuestPath, FileType> inventory() = 0;

    /// SELinux labels; empty for a path that has none.
    [[nodiscard]] virtual Labels labels(const std::vector<GuestPath>& paths) = 0;
    virtual void set_labels(const Labels& labels) = 0;

    [[nodiscard]] virtual std::vector<Filesystem> filesystems() = 0;
    /// All that the disk holds, mounted or not.
    [[nodiscard]] virtual std::vector<Volume> volumes() const = 0;
    /// Why the node would not load its ruleset and drop-ins, or nothing. The verifier's own code decides, with real
    /// nft.
    [[nodiscard]] virtual std::optional<std::string> try_ruleset() = 0;
    /// Zeroes what files and memory have left on the disk: free blocks, journals and swap, also from before the bake.
    virtual void erase_deleted_data() = 0;
    /// Writes everything out and forgets it, so that later reads come from the disk. Nothing may be written after it.
    virtual void settle() = 0;
};

/// Keeps a file of the guest on the host. False if there is none.
bool copy_out(const GuestReader& guest, const GuestPath& from, const fs::path& to, std::uint64_t limit);

}  // namespace imagebake
