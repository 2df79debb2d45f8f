#pragma once

#include "core/reader.h"

namespace imagebake {

/// Reads a directory of this machine as a guest's root.
class LocalReader final : public GuestReader {
public:
    explicit LocalReader(fs::path root = "/") : root_(std::move(root)) {}

    [[nodiscard]] fs::path host_path(const GuestPath& path) const { return root_ / path.str().substr(1); }

protected:
    [[nodiscard]] std::optional<FileInfo> info(const GuestPath& path) const override;
    [[nodiscard]] std::string target(const GuestPath& link) const override;
    [[nodiscard]] std::string bytes(const GuestPath& file, std::uint64_t offset, std::size_t count) const override;
    [[nodiscard]] Strings names(const GuestPath& directory) const override;

private:
    fs::path root_;
};

}  // namespace imagebake
