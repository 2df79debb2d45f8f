#pragma once

#include "core/reader.h"

namespace imagebake {

// What hashes needs OpenSSL, and so is defined in guest/entry.cpp: a Content of a text or a file, and Entry::file.

/// The bytes of a file: text in memory, or a stretch of a host file.
class Content {
public:
    /// No bytes.
    Content();
    explicit Content(std::string text);
    Content(const fs::path& file, std::uint64_t offset, std::uint64_t size, std::string sha256);
    static Content of_file(const fs::path& file);
    /// Bytes that a manifest describes, but that are not at hand.
    static Content described(std::uint64_t size, std::string sha256);

    [[nodiscard]] std::uint64_t size() const { return size_; }
    [[nodiscard]] const std::string& sha256() const { return sha256_; }
    [[nodiscard]] bool is_at_hand() const { return text_ || !file_.empty(); }
    void stream(const Sink& sink) const;
    [[nodiscard]] std::string bytes() const { return read_at(0, size_); }
    /// Shorter than `count` only at the end.
    [[nodiscard]] std::string read_at(std::uint64_t offset, std::uint64_t count) const;

    bool operator==(const Content& other) const { return sha256_ == other.sha256_; }

private:
    std::optional<std::string> text_;
    std::string file_;  // an fs::path keeps each component apart, and there can be very many of these
    std::uint64_t offset_ = 0;
    std::uint64_t size_ = 0;
    std::string sha256_;
};

/// A file, directory or link as it is, or should be, in the guest.
struct Entry {
    GuestPath path;
    FileType type = FileType::file;
    std::uint32_t mode = 0644;
    std::uint32_t uid = 0;
    std::uint32_t gid = 0;
    Content content{};
    std::string target{};

    static Entry file(GuestPath path, std::string text, std::uint32_t mode = 0644);
    static Entry directory(GuestPath path) {
        return {.path = std::move(path), .type = FileType::directory, .mode = 0755};
    }
    static Entry link(GuestPath path, std::string target);

    [[nodiscard]] bool is_program() const { return type == FileType::file && (mode & 0111U) != 0; }
    /// Equal in everything but the path.
    [[nodiscard]] bool same_as(const Entry& other) const;
    bool operator==(const Entry&) const = default;
};

[[nodiscard]] std::string name_of(FileType type);

}  // namespace imagebake
