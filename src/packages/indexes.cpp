#include "packages/indexes.h"

#include <fmt/core.h>

#include <ctime>

#include "core/interrupt.h"
#include "host/digest.h"
#include "host/log.h"
#include "packages/apt_release.h"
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

    [[nodiscard]] AptRelease read_release(const std::string& directory) const {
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
        AptRelease release(*text);
        if (const auto why = release.why_not_current(time(nullptr)); repository.checks_expiry && !why.empty())
            throw unmet(at(directory + "InRelease").shown() + ": " + why);
        return release;
    }

    [[nodiscard]] std::optional<fs::path> read_list(const AptList& list, const std::string& directory) const {
        std::optional<Error> failure;
        for (const auto& form : list.forms) {
            std::vector<Address> addresses;
            for (const auto& path : form.paths) addresses.push_back(at(directory + path));
            if (auto file = attempt(failure, [&] { return fetcher.file(addresses, form.checksum, list_limit); }))
                return file;
        }
        if (!list.is_optional) throw Error(failure.value());
        log::debug("going on without " + failure.value().problems()[0].message);
        return std::nullopt;
    }

    [[nodiscard]] Indexes read_suite(const std::string& suite, Arch arch) const {
        const bool flat = suite.ends_with('/');
        auto directory = flat ? suite : "dists/" + suite + "/";
        if (directory == "/") directory.clear();
        const auto release = read_release(directory);
        auto components = flat ? Strings() : repository.components;
        if (!flat && components.empty()) components = {"main"};

        Indexes indexes{.mirrors = {}, .lists = {}, .last_resort = release.is_last_resort()};
        for (const auto& list : release.lists(components, arch)) {
            if (const auto file = read_list(list, directory)) indexes.lists.push_back(*file);
        }
        // A suite may well be empty, as a new release's security suite is.
        if (indexes.lists.empty() && !release.supports(debian_name_of(arch)))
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
    // AlmaLinux's lists leave $basearch for the client to fill in.
    for (auto& url : listed.urls) url = expand_dnf_variables(url, repository.variables);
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
