#pragma once

#include "guest/guest.h"

namespace imagebake {

/// Every path in the guest, with enough about it to notice any change.
class Scan {
public:
    /// Takes find's records "type mode uid gid inode ctime path", each ended by a NUL.
    explicit Scan(std::string records);

    [[nodiscard]] std::vector<Change> changes_since(const Scan& before) const;
    [[nodiscard]] std::map<GuestPath, FileType> inventory() const;

private:
    /// Offsets into the text, which keeps a million paths small.
    struct Record {
        std::uint32_t start;
        std::uint32_t path;
        std::uint32_t end;
    };
    [[nodiscard]] std::string_view path_of(const Record& record) const;
    [[nodiscard]] std::string_view state_of(const Record& record) const;
    [[nodiscard]] Change change(Change::Kind kind, const Record& record) const;

    std::string text_;
    std::vector<Record> records_;
};

}  // namespace imagebake
