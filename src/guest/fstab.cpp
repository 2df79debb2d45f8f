#include "guest/fstab.h"

#include <libmount/libmount.h>

#include <memory>

#include "core/error.h"
#include "core/settings.h"

namespace imagebake {
namespace {

std::string field_text(const char* text) { return text == nullptr ? "" : text; }

/// Nothing for a line that mount would not take, or that names nothing on a disk.
std::optional<FstabLine> parse_fstab_line(const ConfigLine& line) {
    auto text = line.text + "\n";
    const std::unique_ptr<FILE, int (*)(FILE*)> stream(fmemopen(text.data(), text.size(), "r"), fclose);
    const std::unique_ptr<libmnt_table, void (*)(libmnt_table*)> table(mnt_new_table(), mnt_unref_table);
    if (!stream || !table) throw system_failure("cannot read fstab");
    libmnt_fs* entry = nullptr;
    if (mnt_table_parse_stream(table.get(), stream.get(), "fstab") != 0 || mnt_table_first_fs(table.get(), &entry) != 0)
        return std::nullopt;

    const auto source = field_text(mnt_fs_get_source(entry));
    const auto target = field_text(mnt_fs_get_target(entry));
    const auto options = words(field_text(mnt_fs_get_options(entry)), ",");
    const bool on_disk = source.starts_with("/dev/") || mnt_fs_get_tag(entry, nullptr, nullptr) == 0;
    const bool is_bind = contains(options, "bind") || contains(options, "rbind");
    if (!target.starts_with('/') || mnt_fs_is_swaparea(entry) != 0 || !(on_disk || is_bind)) return std::nullopt;
    return FstabLine{.source = source,
                     .mount_point = GuestPath(target),
                     .type = field_text(mnt_fs_get_fstype(entry)),
                     .options = options,
                     .where = line.where};
}

}  // namespace

std::vector<FstabLine> read_fstab(const GuestReader& guest) {
    std::vector<FstabLine> table;
    // A line at a time, since libmount does not say which line an entry comes from.
    for (const auto& line : config_lines(guest, "/etc/fstab"_guest)) {
        if (auto entry = parse_fstab_line(line)) table.push_back(std::move(*entry));
    }
    std::stable_sort(table.begin(), table.end(),
                     [](const auto& a, const auto& b) { return a.mount_point < b.mount_point; });
    return table;
}

}  // namespace imagebake
