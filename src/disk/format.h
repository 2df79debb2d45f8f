#pragma once

#include "core/host_file.h"

namespace imagebake {

/// The remedy for a damaged disk.
inline constexpr const char* fetch_again = "fetch it again and compare its checksum";

enum class DiskFormat { qcow2, raw, vmdk, gce, raw_xz, tar };

[[nodiscard]] std::string name_of(DiskFormat format);
[[nodiscard]] std::optional<DiskFormat> parse_disk_format(std::string_view name);
/// What a file's name promises. ".img" promises nothing: Ubuntu's is a qcow2.
[[nodiscard]] std::optional<DiskFormat> format_by_suffix(const fs::path& path);
/// Throws if the name promises a format that is not written.
void require_writable_suffix(const fs::path& output);
/// What a file is, by its first bytes. Throws, naming the cause, for what is no disk.
[[nodiscard]] DiskFormat format_by_content(std::string_view head, const std::string& name);
inline constexpr std::size_t format_head_size = 65536;

/// NAME-baked.EXT beside the input.
[[nodiscard]] fs::path default_output(const fs::path& input, DiskFormat input_format, DiskFormat output_format);

/// Other files that qemu would open along with a qcow2 or vmdk.
struct DiskLinks {
    std::string backing{};
    std::string backing_format{};
    std::string data_file{};
    bool encrypted = false;
};
/// Read here, because asking qemu already makes it open some of them. `head` is the first 2 MiB.
[[nodiscard]] DiskLinks read_links(std::string_view head, DiskFormat format, const std::string& name);

/// A number in a header. Bytes past the end of `data` are left out.
[[nodiscard]] std::uint64_t big_endian(std::string_view data, std::uint64_t offset, std::size_t size);

/// "+2G", "2GiB" or "512M", in bytes.
[[nodiscard]] std::optional<std::uint64_t> parse_size(std::string_view text);

}  // namespace imagebake
