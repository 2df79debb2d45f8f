#include "packages/catalogue.h"
#include "packages/lock.h"
#include "report/packages.h"
#include "support/testing.h"

namespace imagebake {
namespace {

/// A dpkg database and the suites of an archive. Each package is "NAME VERSION", and then its further fields.
struct Archive : Desk {
    std::optional<Catalogue> catalogue;

    static std::string stanzas(const Strings& packages, const std::string& more) {
        std::string text;
        for (const auto& package : packages) {
            const auto fields = split(package, ';');
            const auto head = words(fields[0]);
            text += fmt::format("Package: {}\nVersion: {}\nArchitecture: amd64\n{}", head[0], head[1], more);
            for (std::size_t i = 1; i < fields.size(); ++i) text += trim(fields[i]) + "\n";
            text += "\n";
        }
        return text;
    }

    explicit Archive(const Strings& installed, const std::string& preferences = "") {
        MemoryGuest guest;
        guest.file("/etc/apt/preferences", preferences);
        const auto status = replace_all(stanzas(installed, "Status: install ok installed\n"),
                                        "install ok installed\nHeld", "hold ok installed");
        catalogue.emplace(PackageDatabase{.format = PackageFormat::deb,
                                          .file = write("status", status),
                                          .restraints = {.pins = read_apt_pins(guest)}});
    }

    void offer(const Strings& packages, const std::string& suite = "stable") {
        catalogue->add_index(0, write("Packages", stanzas(packages, "")), {.release = {{"suite", suite}}});
    }

    /// "+NEW -GONE", sorted, or the problems.
    std::string solve(const PackageNeeds& needs) {
        solution = catalogue->solve(needs);
        std::set<std::string> steps;
        for (const auto& one : solution.transaction.installs)
            steps.insert("+" + one.package.name + "=" + one.package.version);
        for (const auto& one : solution.transaction.removals) steps.insert("-" + one.package.name);
        return join({steps.begin(), steps.end()}, " ") + join(solution.problems);
    }

    Solution solution;
};

}  // namespace

TEST_CASE("an upgrade honours holds and pins, and takes no kernel") {
    Archive archive(
        {"plain 1", "held 1; Held", "pinned 1.1", "banned 1", "ours 1.34.1", "linux-image-6.1-aws 1",
         "linux-image-aws 1; Depends: linux-image-6.1-aws"},
        "Package: pinned\nPin: version 1.*\nPin-Priority: 990\n\nPackage: *\nPin: release a=next\nPin-Priority: -1\n");
    archive.offer({"plain 2", "held 2", "pinned 1.2", "pinned 2.0", "ours 1.34.2", "ours 1.35.0",
                   "linux-image-6.2-aws 2", "linux-image-aws 2; Depends: linux-image-6.2-aws"});
    archive.offer({"banned 2"}, "next");
    CHECK(archive.solve({.met = {{"ours", "1.34.*"}}, .upgrade = Upgrade::all}) == "+ours=1.34.2 +pinned=1.2 +plain=2");
    const auto kept = kept_back_text(archive.solution.transaction);
    CHECK_HAS(kept, "it is held");
    CHECK_HAS(kept, "banned 1 -> 2");
    CHECK_HAS(kept, "only --upgrade-kernel changes kernels");
    CHECK_HAS(archive.solve({.unhold = {"held"}, .upgrade = Upgrade::all}), "+held=2");
}

TEST_CASE("a pin on one component leaves the others alone, and what a source excludes is still mentioned") {
    Archive archive({"free 1", "excluded 1"}, "Package: *\nPin: release c=multiverse\nPin-Priority: -1\n");
    archive.catalogue->add_index(0, archive.write("Packages", Archive::stanzas({"free 2", "excluded 2"}, "")),
                                 {.exclude = {"ex*"}, .release = {{"component", "main"}}});
    CHECK(archive.solve({.upgrade = Upgrade::all}) == "+free=2");
    CHECK_HAS(kept_back_text(archive.solution.transaction), "the image excludes that version");
}

TEST_CASE("an add-on's advisories say nothing of the system") {
    Archive archive({"glibc 1"});
    const auto advisories = archive.write("updateinfo.xml", R"(<updates><update type="security"><id>A</id><pkglist>
        <collection><package name="htop" version="2" release="1" arch="amd64"/></collection></pkglist></update></updates>)");
    archive.offer({"glibc 2"});
    archive.catalogue->add_advisories(1, advisories);
    CHECK(!archive.catalogue->knows_of_security());
    archive.catalogue->add_advisories(0, advisories);
    CHECK(archive.catalogue->knows_of_security());
}

TEST_CASE("upgrade: security takes only what the security suite has") {
    Archive archive({"ssl 1", "zones 1", "zip 1"});
    archive.offer({"ssl 3", "zones 2", "zip 2"});
    CHECK(!archive.catalogue->knows_of_security());
    archive.offer({"ssl 2; Depends: zip (>= 2)"}, "stable-security");
    CHECK(archive.solve({.upgrade = Upgrade::security}) == "+ssl=2 +zip=2");
    CHECK_HAS(transaction_text(archive.solution.transaction), "a fix of security (stable-security)");
}

TEST_CASE("upgrade: security lists whatever newer it does not take") {
    Archive archive({"ssl 1", "zones 1", "agent 1", "kubelet 1; Held"});
    archive.offer({"ssl 3", "zones 2"});
    archive.offer({"ssl 2"}, "stable-security");
    archive.catalogue->add_index(1, archive.write("Packages", Archive::stanzas({"agent 2", "kubelet 2"}, "")),
                                 {.release = {{"origin", "Vendor"}}});
    CHECK(archive.solve({.upgrade = Upgrade::security}) == "+ssl=2");
    CHECK(texts(archive.solution.transaction.kept_back,
                [](const KeptBack& kept) {
                    return fmt::format("{} {}: {}{}", kept.package.str(), kept.on_offer, kept.reason,
                                       join(kept.advisories));
                }) == Strings{"ssl-2.amd64 3: it is no fix of security; --upgrade all takes it",
                              "zones-1.amd64 2: it is no fix of security; --upgrade all takes it",
                              "agent-1.amd64 2: its source does not mark fixes of security; --upgrade all takes it",
                              "kubelet-1.amd64 2: it is held"});
}

TEST_CASE("Ubuntu's 7.0 follows a kernel that has extra modules, though it has none") {
    Archive archive({"linux-image-6.8.0-1-aws 1", "linux-modules-extra-6.8.0-1-aws 1"});
    archive.offer({"linux-image-7.0.0-3-aws 3"});
    CHECK(archive.solve({.kernels = {KernelRelease("6.8.0-1-aws"), KernelRelease("7.0.0-3-aws")}}) ==
          "+linux-image-7.0.0-3-aws=3");
}

TEST_CASE("kernels and least versions are ordered as the package manager orders them") {
    Archive archive({"linux-image-6.12.0~rc7-cloud 1", "runtime 1.7~rc1"});
    archive.offer({"linux-image-6.12.0-cloud 1"});
    CHECK(archive.catalogue->latest_kernel(KernelRelease("6.12.0~rc7-cloud"), {}).str() == "6.12.0-cloud");
    CHECK(archive.catalogue->find_installed("runtime", ">=1.7") == Match::none);
}

TEST_CASE("a version may take a package down, may have an epoch, and does not break a hold") {
    Archive archive({"runtime 1:2.0-1", "agent 2; Held"});
    archive.offer({"runtime 1:1.7.5-1", "runtime 1:1.7.2-1", "agent 1"});
    for (const auto* version : {"1.7.*", "1.7.5", "1:1.7.5-1"})
        CHECK(archive.solve({.install = {{.name = "runtime", .version = version}}}) == "+runtime=1:1.7.5-1");
    CHECK(archive.solution.transaction.installs.at(0).is_downgrade);
    CHECK_HAS(archive.solve({.install = {{.name = "runtime", .version = "1.7"}}}),
              "nothing offers runtime=1.7; there is");
    CHECK(archive.catalogue->find_installed("runtime-1:2.0-1") == Match::named);
    CHECK(archive.catalogue->find_installed("runtime", "2:2.0-1") == Match::none);
    (void)archive.solve({.install = {{.name = "agent", .version = "1"}}});
    CHECK(archive.solution.holds_in_the_way == Strings{"agent"});
}

TEST_CASE("what conflicts or depends goes too, but nothing essential and no way in") {
    Archive archive({"timesyncd 1; Provides: time-daemon; Conflicts: time-daemon", "snapd 1",
                     "server 1; Depends: snapd", "tar 1; Essential: yes; Depends: acl", "acl 1",
                     "openssh-server 1; Depends: wrap", "wrap 1", "old 1", "stuck 1"});
    archive.offer({"chrony 1; Provides: time-daemon; Conflicts: time-daemon", "old 2; Conflicts: stuck",
                   "star 1; Conflicts: tar; Replaces: tar"});
    CHECK(archive.solve({.install = {{"chrony"}}}) == "+chrony=1 -timesyncd");
    CHECK(archive.solution.transaction.removals.at(0).reason == "conflicts with chrony");
    CHECK(archive.solve({.install = {{"chrony"}}, .upgrade = Upgrade::all}) == "+chrony=1 -timesyncd");
    CHECK(archive.solve({.remove = {{"snapd"}}}) == "-server -snapd");
    CHECK_HAS(archive.solve({.remove = {{"tar"}}}), "tar is essential");
    CHECK_HAS(archive.solve({.install = {{"star"}}}), "tar is essential, and would be replaced by star");
    CHECK_HAS(archive.solve({.remove = {{"acl"}}}), "tar is essential");
    CHECK_HAS(archive.solve({.remove = {{"wrap"}}}), "openssh-server-1.amd64 requires wrap");
    CHECK_HAS(archive.solve({.install = {{"chrony"}}, .met = {{"timesyncd"}}}), "conflicts with time-daemon");
}

TEST_CASE("the latest kernel is where apt would go, and it comes with the packages of the old one") {
    const KernelRelease old("6.8.0-1-aws");
    Archive archive({"linux-image-6.8.0-1-aws 1", "linux-modules-extra-6.8.0-1-aws 1",
                     "linux-image-aws 1; Depends: linux-image-6.8.0-1-aws"});
    archive.offer({"linux-image-6.8.0-10-aws 10", "linux-modules-extra-6.8.0-10-aws 10", "linux-image-6.14.0-2-aws 2",
                   "linux-image-6.8.0-11-gcp 11", "linux-image-aws 10; Depends: linux-image-6.8.0-10-aws"});
    const auto latest = archive.catalogue->latest_kernel(old, {});
    CHECK(latest.str() == "6.8.0-10-aws");
    CHECK(archive.solve({.kernels = {old, latest, {old}}}) ==
          "+linux-image-6.8.0-10-aws=10 +linux-image-aws=10 +linux-modules-extra-6.8.0-10-aws=10 "
          "-linux-image-6.8.0-1-aws -linux-modules-extra-6.8.0-1-aws");
    CHECK_HAS(archive.solve({.kernels = {old, KernelRelease("6.14.0-2-aws")}}),
              "nothing offers linux-modules-extra-6.14.0-2-aws");
    CHECK(archive
              .solve({.remove = {{"linux-modules-extra-6.8.0-1-aws"}}, .kernels = {old, KernelRelease("6.14.0-2-aws")}})
              .starts_with("+linux-image-6.14.0-2-aws=2"));
    CHECK_HAS(archive.solve({.remove = {{"linux-image-6.8.0-1-aws"}}}), "is a kernel");
}

TEST_CASE("dpkg is made to wait only for what a package pre-depends on and lacks") {
    Archive archive({"libc 1", "shell 1", "tool 1"});
    archive.offer({"libc 2", "shell 2; Pre-Depends: libc (>= 1)", "tool 2; Pre-Depends: libc (>= 2)"});
    (void)archive.solve({.upgrade = Upgrade::all});
    const auto& installs = archive.solution.transaction.installs;
    REQUIRE(installs.size() == 3);
    CHECK(installs[0].package.name == "libc");
    for (const auto& install : installs) CHECK(install.needs_earlier == (install.package.name == "tool"));
}

TEST_CASE("a lock keeps its removals, advisories and kind of upgrade") {
    const Lock lock{.pins = {{{"ssl", "2", "amd64"}, "ssl.deb", std::string(64, 'a'), {"RLSA-1"}}},
                    .removals = {{"snapd", "1", "amd64"}},
                    .upgrade = Upgrade::security};
    const auto read = Lock::parse(lock.text(), "lock");
    CHECK((read.removals == lock.removals && read.upgrade == lock.upgrade &&
           read.pins.at(0).advisories == Strings{"RLSA-1"}));
    CHECK_HAS(error_of([] { return Lock::parse(R"({"schema": 1, "packages": [], "removals": [3]})", "lock"); }),
              "removal 1 has no 'name'");
}

}  // namespace imagebake
