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

/// udev spells a space in a link's name \x20.
std::string without_hex_escapes(std::string_view text) {
    std::string result;
    for (std::size_t i = 0; i < text.size(); ++i) {
        const auto byte = text.substr(i).starts_with("\\x") ? parse_number(text.substr(i + 2, 2), 16) : std::nullopt;
        result += byte ? static_cast<char>(*byte) : text[i];
        if (byte) i += 3;
    }
    return result;
}

std::string without_number(const std::string& device) {
    return device.substr(0, device.size() - partition_number(device).size());
}

/// The first disk has another name in each cloud, and in the appliance.
bool is_on_first_disk(const std::string& source, const std::string& root_source) {
    const auto disk = without_number(source);
    if (contains(Strings{"/dev/sda", "/dev/vda", "/dev/xvda", "/dev/nvme0n1p"}, disk)) return true;
    if (source.starts_with("/dev/disk/by-id/google-persistent-disk-0-part")) return true;
    return disk.ends_with("-part") && disk == without_number(root_source);
}

/// ID=NAME is short for /dev/disk/by-id/NAME.
std::string as_path_if_id(const std::string& source) {
    return source.starts_with("ID=") ? "/dev/disk/by-id/" + unquote(source.substr(3)) : source;
}

bool is_meant(const Volume& volume, const std::string& source, const std::string& root_source) {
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
            const auto wanted = without_hex_escapes(unquote(source.substr(prefix.size())));
            const auto& actual = volume.*tag.field;
            return !wanted.empty() && (has(tag.name, "UUID") ? lower(wanted) == lower(actual) : wanted == actual);
        }
    }
    if (contains(volume.aliases, source)) return true;
    if (is_on_first_disk(source, root_source))
        return volume.device.starts_with("/dev/sd") && partition_number(volume.device) == partition_number(source);
    const auto parts = words(source, "/");
    if (parts.size() == 3 && parts[1] != "mapper") {  // /dev/GROUP/VOLUME
        return volume.device ==
               "/dev/mapper/" + replace_all(parts[1], "-", "--") + "-" + replace_all(parts[2], "-", "--");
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
        const auto alias = field->key == "ALIAS" ? cut(value, ' ') : std::nullopt;
        if (!alias) continue;
        for (auto& volume : volumes) {
            if (volume.device == alias->key) volume.aliases.push_back(alias->value);
        }
    }
    return volumes;
}

const Volume* find_volume(const std::vector<Volume>& volumes, const std::string& source,
                          const std::string& root_source) {
    const auto found = std::find_if(volumes.begin(), volumes.end(), [&](const auto& volume) {
        return is_meant(volume, as_path_if_id(source), as_path_if_id(root_source));
    });
    return found == volumes.end() ? nullptr : &*found;
}

}  // namespace imagebake
