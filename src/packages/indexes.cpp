#include "packages/indexes.h"

#include <fmt/core.h>

#include <ctime>

#include "core/interrupt.h"
#include "host/digest.h"
#include "host/log.h"
#include "packages/openpgp.h"

namespace imagebake {
namespace {

constexpr auto list_limit = 512 * mib;

/// Reads one mirror of one repository.
struct MirrorReader {
    const Repository& repository;
    Address mirror;
    bool allow_unsigned;
    Fetcher& fetcher;
    const Scratch& scratch;

    [[nodiscard]] Address at(const std::string& relative) const {
        return {url_under(mirror.url, relative), mirror.from_image};
    }

    /// What `fetch` returns, or nothing if it fails. The first failure is kept, since it is the one to report.
    template <typename Fetch>
    static auto attempt(std::optional<Error>& first, Fetch fetch) -> std::optional<decltype(fetch())> {
        try {
            return fetch();
        } catch (const Error& error) {
            stop_if_hopeless(error);
            if (!first) first = error;
            return std::nullopt;
        }
    }

    [[nodiscard]] std::string verified(const std::string& name, const std::string& signature,
                                       const std::optional<std::string>& data) const {
        try {
            return verify_signed(scratch, repository.keys, signature, data);
        } catch (const Error& error) {
            throw Error(error.status(), {{at(name).shown() + ": " + error.problems()[0].message}});
        }
    }

    [[nodiscard]] Indexes read_rpm(const Strings& allowed_hashes) const {
        const std::string name = "repodata/repomd.xml";
        const auto repomd = fetcher.text(at(name));
        if (!allowed_hashes.empty() && !contains(allowed_hashes, sha256(repomd)))
            throw unmet(at(name).shown() + ": it is not the one that the metalink names");
        const auto copy = scratch.fresh("repomd.xml");
        write_file(copy, repository.signed_metadata && !allow_unsigned
                             ? verified(name, fetcher.text(at(name + ".asc")), repomd)
                             : repomd);
        const auto primary = find_primary(copy);
        if (!primary) throw unmet(at(name).shown() + ": it names no list of packages");
        return {{}, {fetcher.file({at(primary->location)}, primary->checksum, list_limit)}};
    }

    [[nodiscard]] Settings read_release(const std::string& directory) const {
        std::optional<Error> failure;
        std::optional<std::string> text;
        if (const auto inline_signed = attempt(failure, [&] { return fetcher.text(at(directory + "InRelease")); })) {
            text = allow_unsigned ? inline_signed->substr(std::min(inline_signed->find("\n\n"), inline_signed->size()))
                                  : verified(directory + "InRelease", *inline_signed, std::nullopt);
        } else if (text = attempt(failure, [&] { return fetcher.text(at(directory + "Release")); });
                   text && !allow_unsigned) {
            const auto signature = attempt(failure, [&] { return fetcher.text(at(directory + "Release.gpg")); });
            if (!signature)
                throw unmet(at(directory + "Release").shown() +
                            ": it is not signed (--allow-unsigned would accept that)");
            text = verified(directory + "Release", *signature, text);
        }
        if (!text) throw Error(failure.value());
        const auto paragraphs = parse_deb822(*text);
        auto release = paragraphs.empty() ? Settings() : paragraphs[0];
        std::tm until{};
        if (repository.checks_expiry &&
            strptime(release["valid-until"].c_str(), "%a, %d %b %Y %H:%M:%S", &until) != nullptr &&
            timegm(&until) < time(nullptr)) {
            throw unmet(
                fmt::format("{}: it expired on {}", at(directory + "InRelease").shown(), release["valid-until"]));
        }
        return release;
    }

    [[nodiscard]] std::optional<fs::path> read_list(const Settings& release, const std::string& directory,
                                                    const std::string& name) const {
        std::map<std::string, std::string> hashes;
        for (const auto& line : lines(value_of(release, "sha256"))) {
            if (const auto fields = words(line); fields.size() == 3) hashes[fields[2]] = fields[0];
        }
        std::optional<Error> failure;
        for (const auto* suffix : {".xz", ".zst", ".gz", ".bz2", ".lzma", ".lz4", ""}) {
            const auto listed = hashes.find(name + suffix);
            if (listed == hashes.end()) continue;
            std::vector addresses{at(directory + listed->first)};
            // By hash, a mirror in the middle of an update still has the right file.
            if (value_of(release, "acquire-by-hash") == "yes") {
                addresses.push_back(at(fmt::format("{}{}by-hash/SHA256/{}", directory,
                                                   name.substr(0, name.rfind('/') + 1), listed->second)));
            }
            if (auto file = attempt(failure, [&] {
                    return fetcher.file(addresses, {"sha256", listed->second}, list_limit);
                }))
                return file;
        }
        if (failure) throw Error(*failure);
        return std::nullopt;
    }

    [[nodiscard]] Indexes read_suite(const std::string& suite, Arch arch) const {
        const bool flat = suite.ends_with('/');
        const auto directory = flat ? (suite == "/" ? "" : suite) : "dists/" + suite + "/";
        const auto release = read_release(directory);
        Indexes indexes{{}, {}, value_of(release, "notautomatic") == "yes"};
        Strings names = flat ? Strings{"Packages"} : Strings();
        for (const auto& component : repository.components.empty() && !flat ? Strings{"main"} : repository.components) {
            names.push_back(fmt::format("{}/binary-{}/Packages", component, debian_name_of(arch)));
            if (!release.contains("no-support-for-architecture-all"))
                names.push_back(component + "/binary-all/Packages");
        }
        for (const auto& name : names) {
            if (const auto list = read_list(release, directory, name)) indexes.lists.push_back(*list);
        }
        if (indexes.lists.empty())
            throw unmet(fmt::format("{}: it lists no packages for {}", at(directory).shown(), debian_name_of(arch)));
        return indexes;
    }

    [[nodiscard]] Indexes read_deb(const std::string& codename, Arch arch) const {
        if (!repository.suite.empty()) return read_suite(repository.suite, arch);
        std::optional<Error> ignored;
        const auto has_suite = [&](const char* file) {
            return attempt(ignored, [&] { return fetcher.text(at("dists/" + codename + file)); });
        };
        return read_suite(has_suite("/InRelease") || has_suite("/Release") ? codename : "./", arch);
    }
};

}  // namespace

Indexes fetch_indexes(const Repository& repository, const PackageDatabase& image, const std::string& codename,
                      bool allow_unsigned, Fetcher& fetcher, const Scratch& scratch) {
    if (has(repository.mirror_list + join(repository.urls), ".REGION.")) {
        throw unmet("it is part of Red Hat's RHUI, which answers only instances in the cloud");
    }
    Strings failures;
    const auto note = [&](const Error& error) {
        stop_if_hopeless(error);
        failures.push_back(error.problems()[0].message);
    };
    MirrorList listed;
    try {
        if (!repository.mirror_list.empty())
            listed = parse_mirror_list(fetcher.text({repository.mirror_list, repository.from_image}));
    } catch (const Error& error) {
        note(error);
    }
    append(listed.urls, repository.urls);
    std::vector<Address> mirrors;
    for (const auto& url : listed.urls) {
        if (mirrors.size() < 8) mirrors.push_back({url, repository.from_image});
    }
    for (auto mirror = mirrors.begin(); mirror != mirrors.end(); ++mirror) {
        try {
            const MirrorReader reader{repository, *mirror, allow_unsigned, fetcher, scratch};
            auto indexes = image.format == PackageFormat::rpm ? reader.read_rpm(listed.index_hashes)
                                                              : reader.read_deb(codename, image.arch);
            if (!failures.empty()) log::info("used another mirror after " + failures.back());
            indexes.mirrors.assign(mirror, mirrors.end());
            return indexes;
        } catch (const Error& error) {
            note(error);
        }
    }
    throw unmet(failures.empty() ? "it lists no mirror" : join_some(failures, 2, "; "));
}

}  // namespace imagebake
