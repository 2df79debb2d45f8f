#include "packages/deb/apt_sources.h"

#include "packages/certificate.h"

namespace imagebake {
namespace {

/// Turns "deb [option=value] URI SUITE COMPONENT..." into the fields of the newer format.
Settings apt_line_fields(std::string line) {
    line = line.substr(0, line.find('#'));
    const Settings newer_names{
        {"arch", "architectures"}, {"arch+", "architectures-add"}, {"arch-", "architectures-remove"}};
    Settings fields;
    const auto open = line.find(" [");
    const auto close = line.find(']');
    if (open != std::string::npos && close != std::string::npos && open < close) {
        for (const auto& option : words(line.substr(open + 2, close - open - 2))) {
            const auto halves = cut(option, '=').value_or(Halves{});
            const auto renamed = value_of(newer_names, halves.key);
            fields[renamed.empty() ? halves.key : renamed] = halves.value;
        }
        line.erase(open, close - open + 1);
    }
    const auto parts = words(line);
    if (parts.size() < 3) return {};
    fields.insert({{"types", parts[0]},
                   {"uris", parts[1]},
                   {"suites", parts[2]},
                   {"components", join({parts.begin() + 3, parts.end()}, " ")}});
    return fields;
}

bool is_for(const Settings& fields, const std::string& arch) {
    const auto names = [&](const char* key) { return contains(list_of(value_of(fields, key)), arch); };
    if (names("architectures-remove")) return false;
    return value_of(fields, "architectures").empty() || names("architectures") || names("architectures-add");
}

/// Whether apt.conf leaves Acquire::Check-Valid-Until on. Images that are built from a snapshot turn it off.
bool checks_expiry_by_default(const GuestReader& guest) {
    auto files = guest.list("/etc/apt/apt.conf.d"_guest);
    std::erase_if(files,
                  [](const GuestPath& file) { return has(file.name(), ".") && !file.name().ends_with(".conf"); });
    files.push_back("/etc/apt/apt.conf"_guest);
    bool checks = true;
    for (const auto& file : files) {
        for (const auto& line : config_lines(guest, file)) {
            const auto fields = words(lower(line.text), " \t\";");
            if (fields.size() >= 2 && fields[0] == "acquire::check-valid-until") checks = is_on(fields[1]);
        }
    }
    return checks;
}

void add_apt_source(SourceReader& reader, const Settings& fields, const std::string& arch, bool checks_expiry) {
    const auto get = [&](const char* key) { return replace_all(value_of(fields, key), "$(ARCH)", arch); };
    if (!contains(words(get("types")), "deb") || (!get("enabled").empty() && !is_on(get("enabled")))) return;
    if (!is_for(fields, arch)) return;
    if (!get("check-valid-until").empty()) checks_expiry = is_on(get("check-valid-until"));

    // It holds the keys themselves, or else names them.
    bool names_keys = !get("signed-by").starts_with('/') && is_key_file(get("signed-by"));
    auto keys = names_keys ? read_certificates(get("signed-by")) : Certificates();
    for (const auto& word : names_keys ? Strings() : list_of(get("signed-by"))) {
        if (!word.starts_with('/')) continue;  // a fingerprint picks among the keys that are trusted anyway
        append(keys, reader.keys_in(GuestPath(word)));
        names_keys = true;
    }
    for (const auto& uri : words(get("uris"))) {
        for (const auto& suite : words(get("suites"))) {
            const bool is_list = uri.starts_with("mirror+");
            reader.enable({.name = suite,
                           .from_image = true,
                           .urls = is_list ? Strings() : Strings{uri},
                           .mirror_list = is_list ? uri.substr(7) : "",
                           .suite = suite,
                           .components = words(get("components")),
                           .keys = names_keys ? keys : reader.all.keys,
                           .signed_metadata = true,
                           .checks_expiry = checks_expiry});
        }
    }
}

}  // namespace

ImageRepositories read_apt_sources(const GuestReader& guest, const std::string& arch) {
    SourceReader reader(guest);
    auto& all = reader.all;
    all.keys = reader.keys_in("/etc/apt/trusted.gpg"_guest);
    for (const auto* suffix : {".gpg", ".asc", ".pgp"}) {
        for (const auto& file : guest.list("/etc/apt/trusted.gpg.d"_guest, suffix))
            append(all.keys, reader.keys_in(file));
    }
    // Ubuntu's images say on which day they were made, and its snapshot archive has that day's packages.
    for (const auto& line : config_lines(guest, "/etc/cloud/build.info"_guest)) {
        const auto field = cut(line.text, ':').value_or(Halves{});
        const auto day = field.value.substr(0, 8);
        if (field.key == "serial" && day.size() == 8 && parse_number(day)) all.variables["image_date"] = day;
    }
    const bool checks_expiry = checks_expiry_by_default(guest);
    auto lists = guest.list("/etc/apt/sources.list.d"_guest, ".list");
    lists.insert(lists.begin(), "/etc/apt/sources.list"_guest);
    for (const auto& file : lists) {
        for (const auto& line : config_lines(guest, file))
            add_apt_source(reader, apt_line_fields(line.text), arch, checks_expiry);
    }
    for (const auto& file : guest.list("/etc/apt/sources.list.d"_guest, ".sources")) {
        for (const auto& fields : parse_deb822(config_text(guest, file)))
            add_apt_source(reader, fields, arch, checks_expiry);
    }
    return all;
}

}  // namespace imagebake
