#pragma once

#include <cstdlib>
#include <functional>
#include <set>

#include "host/log.h"
#include "packages/supplier.h"
#include "support/file_server.h"
#include "support/signer.h"
#include "support/testing.h"

namespace imagebake {

/// Changes to the environment, which go with this.
class Variables {
public:
    Variables() = default;
    Variables(const Variables&) = delete;
    Variables& operator=(const Variables&) = delete;
    ~Variables() {
        for (const auto& [name, value] : before_) assign(name, value);
    }

    /// An empty value unsets it.
    void set(const std::string& name, const std::string& value) {
        const char* now = getenv(name.c_str());
        before_.emplace(name, now == nullptr ? "" : now);
        assign(name, value);
    }

private:
    static void assign(const std::string& name, const std::string& value) {
        value.empty() ? unsetenv(name.c_str()) : setenv(name.c_str(), value.c_str(), 1);
    }

    Settings before_;
};

/// An image in memory, a cold cache, and a server of the desk's files.
struct Fetching : Desk {
    Variables variables;
    MemoryGuest guest;
    Settings os_release;
    FileServer server{scratch.path()};
    PackageOptions options;
    std::string repositories = "[]";  // the profile's
    std::string more_profile;
    EarlierSources earlier;

    Fetching() {
        log::set_level(log::Level::quiet);
        for (const auto& name :
             words("http_proxy https_proxy HTTPS_PROXY all_proxy ALL_PROXY no_proxy NO_PROXY CURL_CA_BUNDLE "
                   "IMAGEBAKE_AUTH_HOSTS IMAGEBAKE_REPO_TOKEN IMAGEBAKE_REPO_USER IMAGEBAKE_REPO_PASSWORD"))
            variables.set(name, "");
        variables.set("NETRC", write("netrc", ""));
        forget_downloads();
    }

    void forget_downloads() { variables.set("XDG_CACHE_HOME", scratch.fresh("cache")); }
    [[nodiscard]] fs::path at(const std::string& name) const { return scratch.path() / name; }
    [[nodiscard]] std::string url(const std::string& name) const { return server.url() + "/" + name; }
    void edit(const std::string& name, const std::string& from, const std::string& to) const {
        const auto text = read_file(at(name)).value();
        REQUIRE(has(text, from));
        write_file(at(name), replace_all(text, from, to));
    }

    FileServer::Tls certificate(const std::string& name) {
        FileServer::Tls tls{.certificate = at(name + ".crt"), .key = at(name + ".key")};
        auto command = words(
            "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -addext subjectAltName=IP:127.0.0.1");
        append(command, {"-subj", "/CN=" + name, "-keyout", tls.key, "-out", tls.certificate});
        output_of(command);
        return tls;
    }

    /// A profile's entry for a repository whose key is pinned, and served beside it.
    std::string pinning(const std::string& name, const std::string& fingerprint) const {
        return fmt::format("[{{url: '{0}', key_url: '{0}/key', fingerprints: ['{1}']}}]", url(name), fingerprint);
    }

    /// The profile's repositories are the test's alone, and vendor.invalid is a vendor's site.
    NamedSources sources(const Profile& chosen) const {
        return name_sources(options, chosen, earlier, {.hosts = {"vendor.invalid"}});
    }
    Profile own_profile() {
        auto chosen = profile("repositories: " + repositories + "\n" + more_profile);
        std::erase_if(chosen.repositories, [](const RepositorySpec& spec) { return !spec.why.speaks_for_host(); });
        return chosen;
    }

    /// Solves, fetches, verifies and pins, as a bake does.
    Lock supply(const PackageNeeds& needs) {
        const auto chosen = own_profile();
        const auto database = copy_package_database(guest, Arch::x86_64, scratch).value();
        Supplier supplier(options, chosen, sources(chosen), guest, database, os_release, run);
        auto transaction = supplier.solve(needs);
        supplier.fetch(transaction);
        return supplier.pin(transaction);
    }
    static PackageNeeds needing(const std::string& names) {
        PackageNeeds needs;
        for (const auto& name : words(names)) needs.install.push_back({.name = name});
        return needs;
    }
    Lock lock_for(const std::string& names) { return supply(needing(names)); }
    /// The names of all that is installed for the sake of these, in order of the alphabet.
    std::string gets(const std::string& names) {
        auto got = texts(lock_for(names).pins, [](const Lock::Pin& pin) { return pin.package.name; });
        std::sort(got.begin(), got.end());
        return join(got, " ");
    }
    std::string refusal(const std::string& names) {
        return error_of([&] { return lock_for(names); });
    }

    static Strings paths_asked_of(FileServer& asked) {
        return texts(asked.take_requests(), std::mem_fn(&FileServer::Request::path));
    }
    static std::set<std::string> credentials_shown_to(FileServer& asked) {
        const auto shown = texts(asked.take_requests(), std::mem_fn(&FileServer::Request::authorization));
        return {shown.begin(), shown.end()};
    }
};

/// An EL image that trusts its vendor's key.
struct RpmFetching : Fetching {
    Signer vendor{{.algorithm = "rsa2048"}};

    RpmFetching() {
        os_release = {{"ID", "rocky"}, {"VERSION_ID", "10.0"}};
        give_rpm_database(guest, {{.name = "base"}}, {vendor.armoured_key()});
    }

    fs::path add_rpm(const std::string& directory, const RpmSpec& package, Signer* signer) {
        auto file = write(directory + "/" + package.file_name(), read_file(built_rpm(package)).value());
        if (signer != nullptr) signer->sign_rpm(file);
        return file;
    }
    void index(const std::string& directory) const {
        output_of({"createrepo_c", "--quiet", "--no-database", at(directory)});
    }
    /// It has `tool`, which needs `lib`.
    void make_repository(const std::string& directory, Signer& signer) {
        add_rpm(directory, {.name = "tool", .relations = "Requires: lib, base"}, &signer);
        add_rpm(directory, {.name = "lib"}, &signer);
        index(directory);
    }
    void give_repo_file(const std::string& settings) { guest.file("/etc/yum.repos.d/own.repo", "[own]\n" + settings); }
};

/// An Ubuntu image with no source and no key.
struct DebFetching : Fetching {
    DebFetching() {
        os_release = {{"ID", "ubuntu"}, {"VERSION_CODENAME", "noble"}};
        guest.file("/var/lib/dpkg/status",
                   "Package: base\nVersion: 1\nArchitecture: amd64\nStatus: install ok installed\n");
    }

    void add_deb(const std::string& directory, const std::string& name, const std::string& version = "1") {
        const auto control =
            write("root/DEBIAN/control",
                  fmt::format("Package: {}\nVersion: {}\nArchitecture: all\nMaintainer: tests\nDescription: a test\n",
                              name, version));
        fs::permissions(control.parent_path(), static_cast<fs::perms>(0755));
        fs::create_directories(at(directory));
        output_of({"dpkg-deb", "-Zgzip", "--build", at("root"), at(directory)});
    }
    /// Makes a flat repository of the directory. `fields` are for its Release file.
    void index(const std::string& directory, Signer* signer, const std::string& fields = "") {
        const auto scan = [&](const char* kind) {
            return output_of({"env", "-C", at(directory), "apt-ftparchive", kind, "."});
        };
        for (const auto* old : {"Release", "InRelease"}) fs::remove(at(directory) / old);
        write(directory + "/Packages", scan("packages"));
        const auto release = write(directory + "/Release", fields + scan("release"));
        if (signer != nullptr) signer->gpg({"--clearsign", "-o", at(directory) / "InRelease", release});
    }
    /// It has one package, which is named as it is.
    void make_repository(const std::string& name, Signer* signer = nullptr, const std::string& fields = "") {
        add_deb(name, name);
        index(name, signer, fields);
    }
    void give_source(const std::string& line) { guest.file("/etc/apt/sources.list", "deb " + line + "\n"); }
};

}  // namespace imagebake
