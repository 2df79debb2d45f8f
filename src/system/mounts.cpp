#include "system/mounts.h"

#include <mntent.h>

#include <memory>

#include "core/error.h"
#include "core/layout.h"
#include "system/units.h"

namespace imagebake {
namespace {

std::optional<MountEntry> parse_mount_line(const ConfigLine& line) {
    auto text = line.text + "\n";
    const std::unique_ptr<FILE, int (*)(FILE*)> stream(fmemopen(text.data(), text.size(), "r"), fclose);
    if (!stream) throw system_failure("cannot read " + line.where.str());
    std::vector<char> buffer(text.size() + 1);
    mntent fields{};
    if (getmntent_r(stream.get(), &fields, buffer.data(), static_cast<int>(buffer.size())) == nullptr)
        return std::nullopt;
    MountEntry entry{.source = fields.mnt_fsname,
                     .mount_point = GuestPath(fields.mnt_dir),
                     .type = fields.mnt_type,
                     .options = words(fields.mnt_opts, ","),
                     .where = line.where};
    if (entry.type.empty() || !(entry.is_swap() || fields.mnt_dir[0] == '/')) return std::nullopt;
    return entry;
}

/// Of the units in /etc. `kind` is "Mount" or "Swap".
MountTable enabled_units(const GuestReader& guest, const std::string& kind) {
    MountTable table;
    for (const auto& file : guest.list(GuestPath(layout::units), "." + lower(kind))) {
        if (!starting_link(guest, file.name())) continue;
        for (const auto& section : parse_ini(config_text(guest, file))) {
            if (section.name != kind) continue;
            table.push_back({.source = section.get("What"),
                             .mount_point = GuestPath(section.get("Where", "/none")),
                             .type = kind == "Swap" ? "swap" : section.get("Type", "auto"),
                             .options = words(section.get("Options"), ","),
                             .where = {file.str()}});
        }
    }
    return table;
}

}  // namespace

bool MountEntry::is_on_device() const {
    const auto tag = cut(source, '=');
    const bool has_tag = tag && contains(Strings{"UUID", "LABEL", "PARTUUID", "PARTLABEL", "ID"}, tag->key);
    return !is_bind() && (has_tag || source.starts_with("/dev/"));
}

MountTable parse_mount_lines(const std::vector<ConfigLine>& lines) {
    MountTable table;
    // A line at a time, since the C library does not say which line an entry comes from.
    for (const auto& line : lines) {
        if (auto entry = parse_mount_line(line)) table.push_back(std::move(*entry));
    }
    return table;
}

MountTable read_mounts(const GuestReader& guest) {
    auto table = parse_mount_lines(config_lines(guest, "/etc/fstab"_guest));
    std::erase_if(table, std::mem_fn(&MountEntry::is_swap));
    append(table, enabled_units(guest, "Mount"));
    std::stable_sort(table.begin(), table.end(),
                     [](const auto& a, const auto& b) { return a.mount_point < b.mount_point; });
    return table;
}

MountTable read_swaps(const GuestReader& guest) {
    auto table = parse_mount_lines(config_lines(guest, "/etc/fstab"_guest));
    std::erase_if(table, std::not_fn(std::mem_fn(&MountEntry::is_swap)));
    append(table, enabled_units(guest, "Swap"));
    return table;
}

const MountEntry* mount_holding(const MountTable& table, const GuestPath& path) {
    const MountEntry* innermost = nullptr;
    for (const auto& entry : table) {
        if (!path.is_within(entry.mount_point)) continue;
        if (innermost == nullptr || entry.mount_point.is_within(innermost->mount_point)) innermost = &entry;
    }
    return innermost;
}

}  // namespace imagebake
