#include "guest/volumes.h"

#include <array>

#include "core/settings.h"

namespace imagebake {
namespace {

std::string without_backslashes(std::string_view text) {
    std::string result;
    for (std::size_t i = 0; i < text.size(); ++i) {
        if (text[i] == '\\' && i + 1 < text.size()) ++i;
        result += text[i];
    }
    return result;
}

/// The number at the end of /dev/xvda3 or /dev/nvme0n1p3.
std::string partition_number(const std::string& device) {
    return device.substr(device.find_last_not_of("0123456789") + 1);
}

bool is_meant(const Volume& volume, const std::string& source) {
    struct Tag {
        std::string_view name;
        std::string_view directory;
        std::string Volume::*field;
    };
    static constexpr std::array<Tag, 4> tags{
        {{.name = "UUID=", .directory = "/dev/disk/by-uuid/", .field = &Volume::uuid},
         {.name = "PARTUUID=", .directory = "/dev/disk/by-partuuid/", .field = &Volume::partition_uuid},
         {.name = "LABEL=", .directory = "/dev/disk/by-label/", .field = &Volume::label},
         {.name = "PARTLABEL=", .directory = "/dev/disk/by-partlabel/", .field = &Volume::partition_label}}};
    for (const auto& tag : tags) {
        for (const auto prefix : {tag.name, tag.directory}) {
            if (!source.starts_with(prefix)) continue;
            const auto wanted = unquote(source.substr(prefix.size()));
            const auto& actual = volume.*tag.field;
            return !wanted.empty() && (has(tag.name, "UUID") ? lower(wanted) == lower(actual) : wanted == actual);
        }
    }
    const auto parts = words(source, "/");
    if (parts.size() == 3 && parts[1] != "mapper") {  // /dev/GROUP/VOLUME
        return volume.device ==
               "/dev/mapper/" + replace_all(parts[1], "-", "--") + "-" + replace_all(parts[2], "-", "--");
    }
    // The first disk has another name in each cloud, and in the appliance.
    const auto first_disk = [&](const char* name) { return source.starts_with(name); };
    if (first_disk("/dev/sda") || first_disk("/dev/vda") || first_disk("/dev/xvda") || first_disk("/dev/nvme0n1p")) {
        return volume.device.starts_with("/dev/sd") && partition_number(volume.device) == partition_number(source);
    }
    return !source.starts_with("/dev/sd") && volume.device == source;
}

}  // namespace

std::vector<Volume> parse_volumes(std::string_view text) {
    std::vector<Volume> volumes;
    for (const auto& line : lines(text)) {
        const auto field = cut(line, '=');
        if (!field) continue;
        const auto value = without_backslashes(field->value);
        if (field->key == "DEVNAME") volumes.push_back({value});
        if (volumes.empty()) continue;
        if (field->key == "TYPE") volumes.back().type = value;
        if (field->key == "UUID") volumes.back().uuid = value;
        if (field->key == "LABEL") volumes.back().label = value;
        if (field->key == "PARTUUID") volumes.back().partition_uuid = value;
        if (field->key == "PARTLABEL") volumes.back().partition_label = value;
    }
    return volumes;
}

const Volume* find_volume(const std::vector<Volume>& volumes, const std::string& source) {
    const auto found =
        std::find_if(volumes.begin(), volumes.end(), [&](const auto& volume) { return is_meant(volume, source); });
    return found == volumes.end() ? nullptr : &*found;
}

}  // namespace imagebake
