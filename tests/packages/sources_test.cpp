#include "host/digest.h"
#include "host/outage.h"
#include "kubernetes/packages.h"
#include "packages/rpm/dnf_variables.h"
#include "packages/supplier.h"
#include "plan/needs.h"
#include "support/checkout.h"
#include "support/oven.h"
#include "support/signer.h"

namespace imagebake {
namespace {

NamedSources sources_for(const Profile& profile, const PackageOptions& options = {},
                         const EarlierSources& earlier = {}) {
    return name_sources(options, profile, earlier, VendorSites::read(in_checkout("profiles")));
}

/// As a later bake finds it.
EarlierSources left_by(const NamedSources& sources, bool keeps_profile) {
    return {.record = SourceRecord::from_manifest(parse_json(dump(sources.record.document()))),
            .keeps_profile = keeps_profile};
}

Strings urls_to_ask(const NamedSources& sources) {
    Strings urls;
    for (const auto& source : sources.repositories) {
        if (!source.spec.fallback) urls.push_back(source.spec.url);
    }
    return urls;
}

}  // namespace

TEST_CASE("dnf's variables have defaults and alternatives") {
    const Settings variables{{"releasever", "10"}, {"releasever_minor", "1"}, {"empty", ""}};
    for (const auto& [text, expanded] :
         std::vector<Halves>{{"repo=epel${releasever_minor:+-z}-$releasever&a", "repo=epel-z-10&a"},
                             {"epel${empty:+-z}${unset:+-z}-${releasever}", "epel-10"},
                             {"${empty:-a}${unset:-b}${releasever:-c}", "ab10"},
                             {"${unset:-${releasever_minor:+$releasever.${empty:-0}}}/x", "10.0/x"},
                             {"${unset:-a\\}b}\\$releasever", "a}b$releasever"},
                             {"$unset ${unset} ${releasever:?x} ${releasever ${empty:-open $",
                              "$unset ${unset} ${releasever:?x} ${releasever ${empty:-open $"}})
        CHECK(expand_dnf_variables(text, variables) == expanded);
    CHECK_HAS(error_of([&] { return expand_dnf_variables(join(Strings(5000, "${a:-"), ""), variables); }),
              "past the limit");
}

TEST_CASE("the manifest keeps the user's sources with their keys, and without secrets or paths") {
    Desk desk;
    Signer signer;
    desk.write("key.gpg", signer.binary_key());
    const auto profile = desk.profile(R"(repositories:
  - {url: "https://me:s3cret@b.example/$releasever/@group?token=s3cret", keys: key.gpg, repo_gpgcheck: true}
  - {url: "https://me:s3/cret@c.example/el"}
  - {url: "file:///srv/host-path"})");
    const PackageOptions flags{.repositories = {"https://a.example/el", desk.scratch.path().string()}};
    const auto first = sources_for(profile, flags);
    const auto text = dump(first.record.document());
    for (const auto& hidden : Strings{"cret", "host-path", desk.scratch.path().string()})
        CHECK_FALSE(has(text, hidden));

    const auto later = sources_for({}, {}, left_by(first, true));
    CHECK(urls_to_ask(later) ==
          Strings{"https://a.example/el", "https://b.example/$releasever/@group", "https://c.example/el"});
    CHECK(read_certificates(later.repositories.at(1).keys.at(0)).at(0).fingerprint == signer.fingerprint());
    CHECK(later.repositories.at(1).spec.signed_metadata);
    CHECK(later.own_urls.empty());
    CHECK(dump(later.record.document()) == text);
    CHECK(dump(sources_for(profile, {}, left_by(first, false)).record.document()) == text);
    CHECK(dump(sources_for(profile, flags, left_by(first, false)).record.document()) == text);

    CHECK(urls_to_ask(sources_for({}, {}, left_by(first, false))) == Strings{"https://a.example/el"});
    const auto moved =
        sources_for({}, {.repositories = {"https://d.example"}, .image_repositories = false}, left_by(first, false));
    CHECK((urls_to_ask(moved) == Strings{"https://d.example"} && moved.forgotten == Strings{"https://a.example/el"}));
    CHECK_HAS(error_of([] {
                  return SourceRecord::from_manifest({{"mirror", "file:///etc"}});
              }),
              "neither https:// nor http://");
}

TEST_CASE("a recorded mirror serves another minor release, and gets no credentials unasked") {
    Desk desk;
    const auto first = sources_for(
        desk.profile("kubernetes: {version: '1.34', mirror: 'https://me:s3cret@m.example/k8s'}\n"
                     "repositories: ['https://download.docker.com/linux/centos', 'https://dl.rockylinux.org/a']"));
    CHECK(std::set(first.own_urls.begin(), first.own_urls.end()) ==
          std::set<std::string>{"https://me:s3cret@m.example/k8s",
                                "https://me:s3cret@m.example/k8s/core:/stable:/v1.34/rpm"});
    const auto later = sources_for(desk.profile("kubernetes: '1.35'"), {}, left_by(first, true));
    CHECK(urls_to_ask(later).at(0) == "https://m.example/k8s/core:/stable:/v1.35/rpm");
    CHECK(later.own_urls.empty());
}

TEST_CASE("a waiver is for the sources that it names") {
    const Waiver waiver({.unsigned_sources = {"https://a.example/el$v/", "./rpms/", "epel"}}, {}, {{"v", "10"}});
    CHECK(waiver.covers(Repository{.name = "a", .urls = {"https://me:pw@a.example/el10"}}));
    CHECK_FALSE(waiver.covers(Repository{.name = "b", .urls = {"https://a.example/el10/other"}}));
    CHECK(waiver.covers(Repository{.name = "epel"}));
    CHECK((waiver.covers(fs::absolute("rpms").string()) && !waiver.covers(std::string("other"))));
    const auto pin = [](const char* source) { return Lock::Pin{.package = {}, .source = source, .sha256 = ""}; };
    CHECK(
        (waiver.covers(pin("https://a.example/el10/p/a.rpm")) && !waiver.covers(pin("https://a.example/el100/a.rpm"))));
    CHECK_HAS(error_of([] {
                  return Waiver({.allow_unsigned = true}, {"https://a.example", "https://b.example"}, {});
              }),
              "does not say which source");
}

TEST_CASE("a new kubelet brings the newest runtime, unless the user has pinned that") {
    Oven oven;
    oven.guest.file("/etc/os-release", "ID=ubuntu\nVERSION_ID=24.04\n");
    const Settings versions{
        {"kubelet", "1.34."},       {"kubeadm", "1.34."},   {"kubectl", "1.34."}, {"cri-tools", "1.34."},
        {"kubernetes-cni", "1.7."}, {"containerd", "1.7."}, {"runc", "1.3."},     {"other", "1."}};
    std::string status;
    std::string list;
    for (const auto& [name, series] : versions) {
        const auto stanza = fmt::format("Package: {}\nArchitecture: amd64\nVersion: {}", name, series);
        status += fmt::format("\n{}1\nStatus: {} ok installed\n", stanza, name == "other" ? "install" : "hold");
        list += stanza + "2\nFilename: a.deb\n\n";
    }
    oven.becomes_debian(status);
    oven.write("repo/Packages", list);
    const auto release =
        oven.write("repo/Release", fmt::format("SHA256:\n {} {} Packages\n", sha256(list), list.size()));
    const PackageOptions options{
        .repositories = {release.parent_path().string()}, .image_repositories = false, .allow_unsigned = true};
    const auto moved = [&](const std::string& text) {
        const auto survey = survey_image(oven.guest, oven.scratch);
        const auto goal = oven.goal(survey, text);
        auto needs = with_node_packages(needed_packages(oven.guest, survey, goal, {}), goal.profile, *survey.packages);
        std::erase_if(needs.install, [&](const PackageRequest& request) { return !versions.contains(request.name); });
        const auto packages = Supplier(options, goal.profile, sources_for(goal.profile, options), oven.guest,
                                       survey.database, {}, oven.run)
                                  .solve(needs);
        std::set<std::string> names;
        for (const auto& install : packages.installs) {
            names.insert(install.package.name);
            CHECK(contains(packages.hold, install.package.name));
        }
        return join({names.begin(), names.end()}, " ");
    };
    CHECK(moved("kubernetes: '1.34'").empty());
    CHECK(moved("kubernetes: '1.34.2'") == "containerd cri-tools kubeadm kubectl kubelet kubernetes-cni runc");
    CHECK(moved("{kubernetes: '1.34.2', packages: [{name: runc, version: 1.3.1, hold: true}]}") ==
          "containerd cri-tools kubeadm kubectl kubelet kubernetes-cni");
}

TEST_CASE("only an outage is tried again, and not if the server asks for a long pause") {
    const auto attempts_after = [](const auto& failure) {
        int attempts = 0;
        (void)error_of([&] {
            outlast_outages([&] {
                ++attempts;
                throw std::decay_t<decltype(failure)>(failure);
            });
        });
        return attempts;
    };
    log::set_level(log::Level::quiet);
    CHECK(attempts_after(host_failure("HTTP 404")) == 1);
    Outage outage("HTTP 429");
    outage.is_stall = true;
    CHECK(attempts_after(outage) == 2);
    outage.retry_after = std::chrono::hours(1);
    CHECK(attempts_after(outage) == 1);
}

}  // namespace imagebake
