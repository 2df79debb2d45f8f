#include "host/digest.h"
#include "host/http.h"
#include "packages/catalogue.h"
#include "packages/deb/apt_sources.h"
#include "packages/lock.h"
#include "packages/rpm/dnf_repositories.h"
#include "packages/supplier.h"
#include "support/signer.h"
#include "support/testing.h"

namespace imagebake {
namespace {

std::string stanza(const std::string& name, const std::string& version, const std::string& more = "") {
    return fmt::format("Package: {}\nVersion: {}\nArchitecture: amd64\n{}\n", name, version, more);
}

}  // namespace

TEST_CASE("the solver takes no weak dependency, no needless upgrade and no kernel") {
    Desk desk;
    const std::string installed = "Status: install ok installed\n";
    Catalogue catalogue(
        {PackageFormat::deb, Arch::x86_64,
         desk.write("status", stanza("lib", "1", installed) + stanza("linux-image-6.8", "1", installed) +
                                  stanza("gone", "1", "Status: deinstall ok config-files\n") +
                                  stanza("half", "1", "Status: install reinstreq half-installed\n"))});
    catalogue.add_index(
        0,
        desk.write("Packages", stanza("lib", "2") + stanza("tool", "1", "Depends: lib\nRecommends: gone\n") +
                                   stanza("tool", "2", "Depends: lib (>= 2)\n") + stanza("gone", "1") +
                                   stanza("new", "1", "Depends: lib (>= 2)\n") + stanza("linux-image-6.9", "1") +
                                   stanza("banned", "1") + stanza("extra-6.9", "1", "Depends: linux-image-6.9\n")),
        {0, {"ban*"}});
    const auto solve = [&](const std::string& name) {
        const auto solution = catalogue.solve({.install = {{name}}});
        return solution.wants_kernel ? "kernel"
                                     : join(texts(solution.transaction.installs,
                                                  [](const Install& install) { return install.package.str(); })) +
                                           join(solution.problems);
    };
    CHECK(catalogue.installed().size() == 2);
    CHECK(solve("tool") == "tool-1.amd64");
    CHECK(solve("new") == "lib-2.amd64, new-1.amd64");
    CHECK(solve("extra-6.9") == "kernel");
    CHECK(solve("linux-image-6.9") == "kernel");
    CHECK(solve("banned") == "the image's dnf.conf or .repo files exclude banned");
}

TEST_CASE("dnf's configuration") {
    MemoryGuest guest;
    guest.file("/etc/dnf/dnf.conf", "[main]\nexclude=a*\n");
    guest.file("/etc/dnf/vars/contentdir", "pub/rocky\n");
    guest.file("/etc/yum.repos.d/r.repo",
               "[baseos]\nbaseurl=https://a/$contentdir/${releasever}/$basearch/$releasever_minor\n  "
               "https://b/?x=$unknown\nexclude=kernel*, z\nrepo_gpgcheck=True\n"
               "[off]\nenabled=0\nbaseurl=https://c\n[meta]\nmetalink=https://m?repo=x&arch=$arch\n");
    const auto all = read_dnf_repositories(guest, {{"VERSION_ID", "10.1"}}, "aarch64").enabled;
    REQUIRE(all.size() == 2);
    CHECK(all[0].urls == Strings{"https://a/pub/rocky/10/aarch64/1", "https://b/?x=$unknown"});
    CHECK(all[0].rules.exclude == Strings{"a*", "kernel*", "z"});
    CHECK((all[0].signed_metadata && !all[1].signed_metadata));
    CHECK(all[1].mirror_list == "https://m?repo=x&arch=aarch64");
}

TEST_CASE("apt's sources, in both formats") {
    MemoryGuest guest;
    Signer for_all;
    Signer own;
    guest.file("/etc/apt/trusted.gpg.d/all.gpg", for_all.binary_key());
    guest.file("/keys/own.gpg", own.binary_key());
    guest.file("/etc/apt/sources.list",
               "deb [arch=amd64 signed-by=/keys/own.gpg] http://a noble main universe # note\ndeb-src http://a noble "
               "main\ndeb [arch=arm64] http://ports noble main\n");
    guest.file("/etc/apt/sources.list.d/b.sources",
               "Types: deb deb-src\nURIs: mirror+file:///etc/list\nSuites: one two\nComponents: main\n\nTypes: "
               "deb\nEnabled: no\nURIs: http://c\nSuites: x\n");
    const auto all = read_apt_sources(guest, "amd64").enabled;
    REQUIRE(all.size() == 3);
    const auto fingerprint = std::mem_fn(&Certificate::fingerprint);
    CHECK(all[0].components == Strings{"main", "universe"});
    CHECK(texts(all[0].keys, fingerprint) == Strings{own.fingerprint()});
    CHECK((all[2].suite == "two" && all[2].mirror_list == "file:///etc/list"));
    CHECK(texts(all[2].keys, fingerprint) == Strings{for_all.fingerprint()});
}

TEST_CASE("an image's sources cannot multiply without end") {
    const auto repeated = [](const char* word, std::size_t count) { return join(Strings(count, word), " "); };
    const auto refusal = [](const std::string& path, const std::string& text) {
        MemoryGuest guest;
        guest.file(path, text);
        guest.file("/etc/dnf/vars/v", std::string(1000, 'v'));
        guest.file("/key", std::string("\xc6\xff\0\x10\0\0", 6) + std::string(mib, 'k'));
        return error_of([&] {
            (void)read_dnf_repositories(guest, {}, "x86_64");
            return read_apt_sources(guest, "amd64");
        });
    };
    CHECK_HAS(refusal("/etc/apt/sources.list.d/a.sources",
                      "Types: deb\nURIs: " + repeated("http://a", 40) + "\nSuites: " + repeated("s", 40)),
              "past the limit");
    CHECK_HAS(refusal("/etc/apt/sources.list", "deb [signed-by=" + join(Strings(70, "/key"), ",") + "] http://a s"),
              "past the limit");
    CHECK_HAS(refusal("/etc/yum.repos.d/a.repo", "[a]\ngpgkey=" + repeated("file:///key", 70)), "past the limit");
    CHECK_HAS(refusal("/etc/yum.repos.d/a.repo", "[a]\nbaseurl=" + repeated("$v", 100)), "past the limit");
}

TEST_CASE("what has left the mirrors is looked for in the snapshot of the image's day") {
    Desk desk;
    const auto list = stanza("extra", "1", "Filename: extra.deb\n");
    desk.write("20240423T235959Z/dists/noble-updates/main/binary-amd64/Packages", list);
    desk.write("20240423T235959Z/dists/noble-updates/Release",
               fmt::format("SHA256:\n {} {} main/binary-amd64/Packages\n", sha256(list), list.size()));
    auto profile = desk.library.resolve({"ubuntu24"});
    for (auto& repository : profile.repositories) {
        repository.url = "file://" + (desk.scratch.path() / GuestPath(repository.url).name()).string();
        repository.why.author = Author::user;
    }
    MemoryGuest guest;
    const PackageOptions options{.allow_unsigned = true};
    const PackageDatabase database{.format = PackageFormat::deb, .file = desk.write("status", "")};
    const auto solve = [&] {
        return Supplier(options, profile, name_sources(options, profile, {}, {}), guest, database, {}, desk.run)
            .solve({.install = {{"extra"}}});
    };
    CHECK_HAS(error_of(solve), "nothing offers extra");
    guest.file("/etc/cloud/build.info", "build_name: server\nserial: 20240423.1\n");
    CHECK_HAS(solve().installs.at(0).source, "20240423T235959Z/extra.deb");
}

TEST_CASE("a manifest's repository lies in the image, whatever the manifest calls itself") {
    Desk desk;
    const auto list = stanza("tool", "1", "Filename: tool.deb\n");
    desk.write("repo/Packages", list);
    const auto release =
        desk.write("repo/Release", fmt::format("SHA256:\n {} {} Packages\n", sha256(list), list.size()));
    const auto url = "file://" + release.parent_path().string();
    const PackageDatabase database{PackageFormat::deb, Arch::x86_64, desk.write("status", "\n")};
    const MemoryGuest guest;
    const auto outcome = [&](const Profile& profile, const Strings& flags) {
        const PackageOptions options{.repositories = flags, .offline = true, .unsigned_sources = {url}};
        return error_of([&] {
            return Supplier(options, profile, name_sources(options, profile, {}, {}), guest, database, {}, desk.run)
                .solve({.install = {{"tool"}}});
        });
    };
    CHECK(outcome({}, {url}) == "no error");
    const Json repository{{"url", url}, {"fallback", true}};
    for (const auto* name : {"node.yaml", ""}) {
        CHECK_HAS(outcome(desk.library.resolve_baked({}, name, {{"repositories", Json::array({repository})}}), {}),
                  "the image has no such file");
    }
}

TEST_CASE("link-local addresses are known by their spelling, with no connection made") {
    for (const auto* host : {"169.254.169.254", "169.254.0.1:80", "0xa9fea9fe", "2852039166", "0251.0376.1.1",
                             "169.254.169.254.", "[fe80::1]", "[::ffff:169.254.169.254]", "[fd00:ec2::254]",
                             "METADATA.google.internal", "good.example@169.254.1.1"}) {
        INFO(host);
        CHECK(Url::parse(fmt::format("http://{}/x", host)).value().is_link_local());
    }
    for (const auto* host : {"169.253.0.1", "10.0.0.1", "[fd00::1]", "mirror.example"})
        CHECK_FALSE(Url::parse(fmt::format("http://{}/", host)).value().is_link_local());
}

TEST_CASE("a URL is shown without its secrets") {
    CHECK(shown_url("https://user:p%40ss@host/a?token=1") == "https://host/a");
    CHECK(Url::parse("https://user:p%40ss@host/a").value().credentials == "user:p@ss");
    CHECK(url_under("https://host/a?token=1", "b/c+d.rpm") == "https://host/a/b/c%2Bd.rpm?token=1");
}

TEST_CASE("an image's file: URL stays the image's in a lock, however it is spelled") {
    for (const auto* url : {"file:///srv/a.rpm", "FILE:///srv/a.rpm"})
        CHECK(Address::from_shown(Address{url, true}.shown()).from_image);
}

TEST_CASE("a lock file") {
    const Lock lock{{{{"b", "1:2-3", "x86_64"}, "b.rpm", std::string(64, 'a')},
                     {{"a", "1", "noarch"}, "a.rpm", std::string(64, 'b')}}};
    CHECK(Lock::parse(lock.text(), "lock").text() == lock.text());
    CHECK(Lock::parse(lock.text(), "lock").pins[1].package.version == "1:2-3");
    CHECK_HAS(error_of([&] { return Lock::parse(replace_all(lock.text(), "aaaa", "../"), "lock"); }),
              "not 64 hex digits");
    CHECK_HAS(error_of([] { return Lock::read("/no/such/lock"); }), "exit 2");
}

TEST_CASE("apt's architecture options, and its setting for expiry") {
    MemoryGuest guest;
    guest.file("/etc/apt/sources.list",
               "deb [arch-=amd64] http://a s main\ndeb [arch=i386 arch+=amd64] http://b/$(ARCH) s main\n"
               "deb [check-valid-until=yes] http://c s main\n");
    guest.file("/etc/apt/apt.conf.d/80snapshot", "Acquire::Check-Valid-Until \"false\";\n");
    guest.file("/etc/apt/apt.conf.d/90old.disabled", "Acquire::Check-Valid-Until \"true\";\n");
    const auto all = read_apt_sources(guest, "amd64").enabled;
    REQUIRE(all.size() == 2);
    CHECK(all[0].urls == Strings{"http://b/amd64"});
    CHECK((!all[0].checks_expiry && all[1].checks_expiry));
}

}  // namespace imagebake
