#include "guest/scan.h"

namespace imagebake {
namespace {

FileType type_by_letter(char letter) {
    switch (letter) {
        case 'f': return FileType::file;
        case 'd': return FileType::directory;
        case 'l': return FileType::link;
        default: return FileType::other;
    }
}

}  // namespace
namespace {

std::size_t after_fields(std::string_view record, int count) {
    std::size_t at = 0;
    for (int field = 0; field < count; ++field) at = std::min(record.find(' ', at), record.size() - 1) + 1;
    return at;
}

}  // namespace

Scan::Scan(std::string records) : text_(std::move(records)) {
    for (std::size_t start = 0, end = 0; (end = text_.find('\0', start)) != std::string::npos; start = end + 1) {
        if (end == start) continue;
        const auto path = start + after_fields(std::string_view(text_).substr(start, end - start), 6);
        records_.push_back(
            {static_cast<std::uint32_t>(start), static_cast<std::uint32_t>(path), static_cast<std::uint32_t>(end)});
    }
    std::sort(records_.begin(), records_.end(), [&](const auto& a, const auto& b) { return path_of(a) < path_of(b); });
}

std::string_view Scan::path_of(const Record& record) const {
    return std::string_view(text_).substr(record.path, record.end - record.path);
}

std::string_view Scan::state_of(const Record& record) const {
    const auto state = std::string_view(text_).substr(record.start, record.path - record.start);
    // A directory's time moves with every change inside it, which is listed anyway.
    return state.starts_with('d') ? state.substr(0, after_fields(state, 5)) : state;
}

Change Scan::change(Change::Kind kind, const Record& record) const {
    const auto type = type_by_letter(text_[record.start]);
    return {.kind = kind, .path = GuestPath(path_of(record)), .type = type};
}

std::vector<Change> Scan::changes_since(const Scan& before) const {
    std::vector<Change> changes;
    auto old = before.records_.begin();
    for (const auto& record : records_) {
        for (; old != before.records_.end() && before.path_of(*old) < path_of(record); ++old) {
            changes.push_back(before.change(Change::Kind::removed, *old));
        }
        if (old == before.records_.end() || before.path_of(*old) != path_of(record)) {
            changes.push_back(change(Change::Kind::added, record));
        } else if (before.state_of(*old++) != state_of(record)) {
            changes.push_back(change(Change::Kind::changed, record));
        }
    }
    for (; old != before.records_.end(); ++old) changes.push_back(before.change(Change::Kind::removed, *old));
    return changes;
}

std::map<GuestPath, FileType> Scan::inventory() const {
    std::map<GuestPath, FileType> all;
    for (const auto& record : records_) {
        auto found = change(Change::Kind::added, record);
        all.emplace(std::move(found.path), found.type);
    }
    return all;
}

}  // namespace imagebake
