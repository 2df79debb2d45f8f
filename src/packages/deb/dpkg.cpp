#include "packages/deb/dpkg.h"

#include <fmt/core.h>

#include "guest/guest.h"
#include "host/log.h"
#include "packages/deb/apt_release.h"
#include "packages/deb/apt_sources.h"
#include "packages/waiver.h"

namespace imagebake {
namespace {

std::string release_text(const Mirror& mirror, const std::string& directory) {
    std::optional<Error> failure;
    const auto fetch = [&](const char* name) {
        return try_fetching(failure, [&] { return mirror.fetcher.text(mirror.at(directory + name)); });
    };
    const auto& keys = mirror.repository.keys;
    if (const auto text = fetch("InRelease")) {
        if (mirror.allow_unsigned)
            return with_context(mirror.at(directory + "InRelease").shown(), "", [&] { return unverified_text(*text); });
        return mirror.verified(directory + "InRelease", keys, *text, std::nullopt);
    }
    const auto text = fetch("Release");
    if (!text) throw Error(failure.value());
    if (mirror.allow_unsigned) return *text;
    if (const auto signature = fetch("Release.gpg"))
        return mirror.verified(directory + "Release", keys, *signature, text);
    const auto& repository = mirror.repository;
    throw unmet(fmt::format("{}: it is not signed ({} would accept that)", mirror.at(directory + "Release").shown(),
                            Waiver::flag_for(repository.urls.empty() ? repository.mirror_list : repository.urls[0])));
}

std::optional<fs::path> fetch_list(const Mirror& mirror, const std::string& directory, const AptList& list) {
    std::optional<Error> failure;
    for (const auto& form : list.forms) {
        std::vector<Address> addresses;
        for (const auto& path : form.paths) addresses.push_back(mirror.at(directory + path));
        if (auto file = try_fetching(failure,
                                     [&] { return mirror.fetcher.file(addresses, form.checksum, Mirror::list_limit); }))
            return file;
    }
    if (!list.is_optional) throw Error(failure.value());
    log::debug("going on without " + failure.value().message());
    return std::nullopt;
}

/// Where none is named, it is the image's own if the mirror has that, and else a flat repository.
std::string suite_of(const Mirror& mirror) {
    if (!mirror.repository.suite.empty()) return mirror.repository.suite;
    std::optional<Error> ignored;
    for (const auto* name : {"/InRelease", "/Release"}) {
        if (try_fetching(ignored, [&] { return mirror.fetcher.text(mirror.at("dists/" + mirror.codename + name)); }))
            return mirror.codename;
    }
    return "./";
}

class Dpkg final : public PackageManager {
public:
    [[nodiscard]] std::string program() const override { return "dpkg"; }
    [[nodiscard]] std::string file_suffix() const override { return ".deb"; }

    [[nodiscard]] bool copy_database(const GuestReader& guest, const fs::path& to) const override {
        const auto status = "/var/lib/dpkg/status"_guest;
        return !guest.head(status, 1).empty() && copy_out(guest, status, to, 64 * mib);
    }

    [[nodiscard]] Restraints read_restraints(const GuestReader& guest) const override {
        return {.pins = read_apt_pins(guest)};
    }

    [[nodiscard]] std::optional<PackageRequest> needed_for_holds(const GuestReader& /*guest*/) const override {
        return std::nullopt;
    }

    [[nodiscard]] ImageRepositories read_repositories(const GuestReader& guest, const Settings& /*os_release*/,
                                                      const std::string& arch) const override {
        return read_apt_sources(guest, arch);
    }

    [[nodiscard]] Indexes read_indexes(const Mirror& mirror) const override {
        const auto suite = suite_of(mirror);
        const bool flat = suite.ends_with('/');
        auto directory = flat ? suite : "dists/" + suite + "/";
        if (directory == "/") directory.clear();
        const AptRelease release(release_text(mirror, directory));
        if (const auto why = release.why_not_current(time(nullptr)); mirror.repository.checks_expiry && !why.empty())
            throw unmet(mirror.at(directory + "InRelease").shown() + ": " + why);
        auto components = flat ? Strings() : mirror.repository.components;
        if (!flat && components.empty()) components = {"main"};

        Indexes indexes{.release = release.identity(), .last_resort = release.is_last_resort()};
        const auto url = words(shown_url(mirror.address.url), "/");
        indexes.release["architecture"] = mirror.arch;
        indexes.release["host"] = mirror.address.is_file() ? "" : split(url.at(1), ':').front();
        for (const auto& list : release.lists(components, mirror.arch)) {
            const auto file = fetch_list(mirror, directory, list);
            if (!file) continue;
            indexes.lists.push_back(*file);
            const auto& path = list.forms.at(0).paths.back();
            indexes.components[*file] = flat ? "" : path.substr(0, path.find("/binary-"));
        }
        // A suite may well be empty, as a new release's security suite is.
        if (indexes.lists.empty() && !release.supports(mirror.arch))
            throw unmet(fmt::format("{}: it lists no packages for {}", mirror.at(directory).shown(), mirror.arch));
        return indexes;
    }

    /// A .deb has no signature of its own: its repository's, or the user, vouches for it.
    [[nodiscard]] SignatureVerdict verify(const fs::path& /*package*/, const Keyring& /*keyring*/,
                                          const Scratch& /*scratch*/) const override {
        return {Signature::good, ""};
    }

    [[nodiscard]] std::string download_commands(const std::vector<PackageRequest>& requests) const override {
        return "apt-get install --download-only " + quoted_names(requests, "=") +
               "\nmkdir packages && cp /var/cache/apt/archives/*.deb packages";
    }

    [[nodiscard]] std::string install_script(const GuestReader& /*guest*/,
                                             const Transaction& transaction) const override {
        const std::string dpkg =
            "dpkg --log=/dev/null --force-confold --force-confdef --force-unsafe-io --auto-deconfigure";
        const auto quick = dpkg + " --no-triggers";  // they run once, at the end
        Strings script;
        const auto select = [&](const Strings& names, const char* state) {
            if (!names.empty())
                script.push_back(
                    fmt::format("printf '%s {}\\n' {} | dpkg --set-selections", state, quoted_words(names)));
        };
        // What depends on them goes as well, or gets what it needs from a new package.
        const auto remove = [&](Removal::Kind kind, const char* action) {
            Strings names;
            for (const auto& removal : transaction.removals) {
                if (removal.kind == kind) names.push_back(removal.package.name + ":" + removal.package.arch);
            }
            if (!names.empty())
                script.push_back(fmt::format("{} --force-depends {} {}", quick, action, quoted_words(names)));
        };
        select(transaction.unhold, "install");
        remove(Removal::Kind::implied, "--remove");
        remove(Removal::Kind::asked, "--purge");
        for (std::size_t i = 0; i < transaction.installs.size(); ++i) {
            // What a package pre-depends on must be configured before it is unpacked.
            const bool waits = i > 0 && transaction.installs[i].needs_earlier;
            if (waits) script.push_back(quick + " --configure --pending || true");
            if (waits || i == 0) script.push_back(quick + " --unpack");
            script.back() += " " + file_name(i);
        }
        remove(Removal::Kind::obsolete, "--remove");
        script.push_back(dpkg + " --configure --pending");
        select(transaction.hold, "hold");
        return join(script, "\n");
    }

    [[nodiscard]] std::optional<Unit> counted_by(const std::string& line,
                                                 const Transaction& /*transaction*/) const override {
        if (line.starts_with("Unpacking ")) return Unit::packages_unpacked;
        if (line.starts_with("Setting up ")) return Unit::packages;
        return std::nullopt;
    }

    [[nodiscard]] std::vector<Entry> files_while_installing() const override {
        return {Entry::file("/usr/sbin/policy-rc.d"_guest, "#!/bin/sh\nexit 101\n", 0755)};  // so that no daemon starts
    }
};

}  // namespace

const PackageManager& dpkg_manager() {
    static const Dpkg manager;
    return manager;
}

}  // namespace imagebake
