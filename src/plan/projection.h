#pragma once

#include <set>

#include "plan/edit.h"

namespace imagebake {

/// A guest as it would be after some edits. It lets a plan be judged before anything is written.
class Projection final : public GuestReader {
public:
    Projection(const GuestReader& guest, const std::vector<Edit>& edits);

protected:
    [[nodiscard]] std::optional<FileInfo> info(const GuestPath& path) const override;
    [[nodiscard]] std::string target(const GuestPath& link) const override;
    [[nodiscard]] std::string bytes(const GuestPath& file, std::uint64_t offset, std::size_t count) const override;
    [[nodiscard]] Strings names(const GuestPath& directory) const override;

private:
    [[nodiscard]] bool is_hidden(const GuestPath& path) const;

    const GuestReader& guest_;
    std::map<GuestPath, const Entry*> written_;
    std::set<GuestPath> removed_;
};

}  // namespace imagebake
