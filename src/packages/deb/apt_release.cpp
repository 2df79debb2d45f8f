#include "packages/deb/apt_release.h"

#include <fmt/core.h>

#include "core/error.h"

namespace imagebake {
namespace {

std::optional<std::time_t> release_time(const std::string& text) {
    std::tm time{};
    if (strptime(text.c_str(), "%a, %d %b %Y %H:%M:%S", &time) == nullptr) return std::nullopt;
    return timegm(&time);
}

}  // namespace

AptRelease::AptRelease(std::string_view text) {
    if (const auto paragraphs = parse_deb822(text); !paragraphs.empty()) fields_ = paragraphs[0];
    // The stronger hash comes last and wins. It also names the file under by-hash.
    for (const auto* algorithm : {"sha256", "sha512"}) {
        for (const auto& line : lines(value_of(fields_, algorithm))) {
            if (const auto entry = words(line); entry.size() == 3)
                files_[entry[2]] = {{algorithm, lower(entry[0])}, entry[1] == "0"};
        }
    }
    if (files_.empty()) throw unmet("its Release file lists no SHA-256 or SHA-512 sums");
}

bool AptRelease::is_yes(const std::string& field) const {
    return contains(Strings{"yes", "true", "on", "1"}, lower(value_of(fields_, field)));
}

std::string AptRelease::why_not_current(std::time_t now) const {
    const auto until = value_of(fields_, "valid-until");
    return release_time(until).value_or(now) < now ? "it expired on " + until : "";
}

Settings AptRelease::identity() const {
    Settings identity;
    for (const auto* field :
         {"origin", "label", "suite", "codename", "version", "notautomatic", "butautomaticupgrades"})
        identity[field] = value_of(fields_, field);
    return identity;
}

bool AptRelease::supports(const std::string& architecture) const {
    const auto listed = words(value_of(fields_, "architectures"));
    return listed.empty() || contains(listed, architecture);
}

std::optional<AptList> AptRelease::list_in(const std::string& directory) const {
    const auto plain = files_.find(directory + "Packages");
    if (plain != files_.end() && plain->second.is_empty) return std::nullopt;
    AptList list;
    for (const auto* suffix : {".xz", ".bz2", ".lzma", ".gz", ".lz4", ".zst", ""}) {
        const auto file = files_.find(directory + "Packages" + suffix);
        if (file == files_.end()) continue;
        const auto& checksum = file->second.checksum;
        Strings paths{file->first};
        // By hash, a mirror in the middle of an update still has the right file.
        if (is_yes("acquire-by-hash")) {
            paths.insert(paths.begin(),
                         fmt::format("{}by-hash/SHA{}/{}", directory, checksum.algorithm.substr(3), checksum.hex));
        }
        list.forms.push_back({paths, checksum});
    }
    return list.forms.empty() ? std::nullopt : std::optional(list);
}

std::vector<AptList> AptRelease::lists(const Strings& components, const std::string& arch) const {
    std::vector<AptList> all;
    const auto add = [&](const std::string& directory, bool is_optional) {
        if (auto list = list_in(directory)) all.push_back({std::move(list->forms), is_optional});
    };
    if (components.empty()) add("", false);
    // Archives keep a binary-all that nobody refreshes, and say so by leaving "all" out, or by this field.
    const bool has_all =
        supports("all") && !contains(words(value_of(fields_, "no-support-for-architecture-all")), "Packages");
    for (const auto& component : components) {
        add(fmt::format("{}/binary-{}/", component, arch), false);
        if (has_all) add(component + "/binary-all/", true);
    }
    return all;
}

}  // namespace imagebake
