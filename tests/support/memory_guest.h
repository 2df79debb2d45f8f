#pragma once

#include "guest/guest.h"

namespace imagebake {

/// A guest in memory. Its programs are a function that the test supplies.
class MemoryGuest final : public Guest {
public:
    std::map<GuestPath, Entry> entries{{GuestPath(), Entry::directory(GuestPath())}};
    Labels label_of;
    std::vector<Filesystem> mounted{{GuestPath(), "xfs", gib, 100000}};
    std::vector<Volume> disk{{.device = "/dev/sda1", .type = "xfs", .label = "root"}};
    std::function<CommandResult(const Command&)> program = [](const Command&) { return CommandResult{}; };

    void add(const Entry& entry) {
        for (auto parent = entry.path.parent(); !entries.contains(parent); parent = parent.parent())
            entries[parent] = Entry::directory(parent);
        entries[entry.path] = entry;
        label_of.erase(entry.path);
    }
    void file(const std::string& path, const std::string& text = "x") { add(Entry::file(GuestPath(path), text)); }
    void link(const std::string& path, const std::string& to) { add(Entry::link(GuestPath(path), to)); }
    [[nodiscard]] std::string text(const std::string& path) const {
        return read(GuestPath(path)).value_or("(missing)");
    }

    void put(const std::vector<Entry>& all) override {
        for (auto entry : all) {
            if (entry.content.is_at_hand()) entry.content = Content(entry.content.bytes());  // its file may go
            if (entries.at(entry.path.parent()).type != FileType::directory)
                throw std::logic_error("a path was not resolved");
            add(entry);
        }
    }
    void remove(const std::vector<GuestPath>& paths) override {
        for (const auto& path : paths)
            std::erase_if(entries, [&](const auto& entry) { return entry.first.is_within(path); });
    }
    CommandResult run(const Command& command) override { return program(command); }
    void watch() override { watched_ = entries; }
    std::vector<Change> changes() override {
        std::vector<Change> found;
        for (const auto& [path, entry] : entries) {
            if (!watched_.contains(path) || watched_.at(path) != entry)
                found.push_back(
                    {watched_.contains(path) ? Change::Kind::changed : Change::Kind::added, path, entry.type});
        }
        for (const auto& [path, entry] : watched_) {
            if (!entries.contains(path)) found.push_back({Change::Kind::removed, path, entry.type});
        }
        return found;
    }
    std::map<GuestPath, FileType> inventory() override {
        std::map<GuestPath, FileType> all;
        for (const auto& [path, entry] : entries) all[path] = entry.type;
        return all;
    }
    Labels labels(const std::vector<GuestPath>& paths) override {
        Labels found;
        for (const auto& path : paths) found[path] = label_of[path];
        return found;
    }
    void set_labels(const Labels& all) override {
        for (const auto& [path, label] : all) label_of[path] = label;
    }
    std::vector<Filesystem> filesystems() override { return mounted; }
    [[nodiscard]] std::vector<Volume> volumes() const override { return disk; }
    std::optional<std::string> try_ruleset() override { return std::nullopt; }
    void erase_deleted_data() override {}
    void settle() override {}

protected:
    [[nodiscard]] std::optional<FileInfo> info(const GuestPath& path) const override {
        const auto found = entries.find(path);
        if (found == entries.end()) return std::nullopt;
        const auto& entry = found->second;
        return FileInfo{entry.type, entry.mode, entry.uid, entry.gid, entry.content.size()};
    }
    [[nodiscard]] std::string target(const GuestPath& path) const override { return entries.at(path).target; }
    [[nodiscard]] std::string bytes(const GuestPath& path, std::uint64_t offset, std::size_t count) const override {
        return entries.at(path).content.read_at(offset, count);
    }
    [[nodiscard]] Strings names(const GuestPath& directory) const override {
        Strings found;
        for (const auto& [path, entry] : entries) {
            if (!path.is_root() && path.parent() == directory) found.push_back(path.name());
        }
        return found;
    }

private:
    std::map<GuestPath, Entry> watched_;
};

}  // namespace imagebake
