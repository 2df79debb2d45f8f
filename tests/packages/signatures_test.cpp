#include "host/digest.h"
#include "packages/certificate.h"
#include "packages/fetching.h"

namespace imagebake {
namespace {

/// A key of version 6, as RHEL 10.1 has beside its usual ones, and with an algorithm that nothing here knows.
constexpr const char* version_6_key =
    "-----BEGIN PGP PUBLIC KEY BLOCK-----\n\nxgoGZQAAAB8AAAAA\n-----END PGP PUBLIC KEY BLOCK-----\n";

Signer::Key key_of_2020() { return {.algorithm = "rsa2048", .made = "20200101", .lifetime = "1y"}; }

Strings fingerprints_in(const std::string& file) {
    auto found = texts(read_certificates(file), std::mem_fn(&Certificate::fingerprint));
    std::sort(found.begin(), found.end());
    return found;
}

}  // namespace

TEST_CASE("key files are read as vendors write them", "[fetching]") {
    Signer first;
    Signer second;
    first.add_subkey("never");
    Strings both{first.fingerprint(), second.fingerprint()};
    std::sort(both.begin(), both.end());
    const auto notes = join(Strings(100, "This key signs our packages.\n"), "");
    const auto armoured = notes + version_6_key + first.armoured_key() + notes + second.armoured_key() + notes;

    CHECK(fingerprints_in(armoured) == both);
    CHECK(fingerprints_in(replace_all(armoured, "\n", " \r\n  ")) == both);
    CHECK(fingerprints_in(first.binary_key() + from_base64("xgoGZQAAAB8AAAAA") + second.binary_key()) == both);
    CHECK(fingerprints_in(version_6_key).empty());
    CHECK(is_key_file(version_6_key));
    for (const auto& other : Strings{"", notes, first.gpg({"--export-secret-keys"})}) CHECK_FALSE(is_key_file(other));
    CHECK(fingerprints_in("\xc6\xff\xff\xff\xff\xff").empty());
}

TEST_CASE("a key that is passed over prints nothing", "[fetching]") {
    // This program runs the test above, which has such keys.
    const auto result = run_program({fs::read_symlink("/proc/self/exe"), "key files are read as vendors write them"});
    CHECK_HAS(result.out, "in 1 test case");
    CHECK(result.err.empty());
}

TEST_CASE("a key expires when gpg says, even if it names a revoker as Debian's do", "[fetching]") {
    Desk desk;
    Signer revoker({.algorithm = "rsa2048", .made = "20190101"});
    Signer owner(key_of_2020());
    owner.gpg({"--import", desk.write("revoker", revoker.binary_key())});
    const auto fingerprint = owner.fingerprint();
    owner.gpg({"--command-file", desk.write("commands", "addrevoker\n" + revoker.fingerprint() + "\ny\nsave\n"),
               "--edit-key", fingerprint});
    const auto listing = owner.gpg({"--with-colons", "--list-keys", fingerprint});
    REQUIRE(has(listing, "\nrvk:"));
    const auto expiry = split(listing.substr(listing.find("pub:")), ':').at(6);
    CHECK(std::to_string(read_certificates(owner.gpg({"--export", fingerprint})).at(0).lives.at(0).expiry) == expiry);
}

TEST_CASE_METHOD(RpmFetching, "each RPM needs a good signature by a key of the image", "[fetching]") {
    Signer stranger({.algorithm = "rsa2048"});
    add_rpm("rpms", {.name = "good"}, &vendor);
    add_rpm("rpms", {.name = "bare"}, nullptr);
    add_rpm("rpms", {.name = "foreign"}, &stranger);
    const auto changed = add_rpm("rpms", {.name = "changed"}, &vendor);
    fs::resize_file(changed, fs::file_size(changed) - 8);
    add_rpm("other", {.name = "lib"}, nullptr);
    options.directories = {at("rpms"), at("other")};

    CHECK(gets("good") == "good");
    const auto message = refusal("good bare foreign changed");
    CHECK_HAS(message, "bare-1-1.noarch.rpm is not signed");
    CHECK_HAS(message, "foreign-1-1.noarch.rpm is signed by a key that the image does not trust");
    CHECK_HAS(message, "changed-1-1.noarch.rpm is damaged");

    options.unsigned_sources = {at("rpms")};
    CHECK(gets("bare foreign") == "bare foreign");
    CHECK_HAS(refusal("changed"), "is damaged");
    CHECK_HAS(refusal("lib"), "--allow-unsigned=" + at("other").string());
}

TEST_CASE_METHOD(RpmFetching, "repomd.xml is checked under repo_gpgcheck", "[fetching]") {
    Signer stranger;
    make_repository("repo", vendor);
    repositories = fmt::format("[{{url: '{}', repo_gpgcheck: true}}]", url("repo"));
    CHECK_HAS(refusal("tool"), "repomd.xml.asc: HTTP 404");
    stranger.gpg({"--armor", "--detach-sign", at("repo/repodata/repomd.xml")});
    CHECK_HAS(refusal("tool"), "which neither the image nor the profile trusts");

    write("stranger.asc", stranger.armoured_key());
    write("later.asc", version_6_key);
    repositories = fmt::format("[{{url: '{}', repo_gpgcheck: true, keys: [later.asc, stranger.asc]}}]", url("repo"));
    CHECK(gets("tool") == "lib tool");
    edit("repo/repodata/repomd.xml", "<revision>", "<revision>1");
    CHECK_HAS(refusal("tool"), "its signature is bad");
    write("stranger.asc", "<html>Not found</html>");
    CHECK_HAS(refusal("tool"), "stranger.asc holds no OpenPGP public key");
}

TEST_CASE_METHOD(RpmFetching, "an image's key file may hold a subkey that signs, and a key that is skipped",
                 "[fetching]") {
    Signer other({.algorithm = "rsa2048"});
    other.add_subkey("never");
    make_repository("repo", other);
    other.gpg({"--armor", "--detach-sign", at("repo/repodata/repomd.xml")});
    guest.file("/etc/pki/rpm-gpg/KEY", version_6_key + other.armoured_key());
    give_repo_file("repo_gpgcheck=1\ngpgkey=file:///etc/pki/rpm-gpg/KEY\nbaseurl=" + url("repo"));
    CHECK(gets("tool") == "lib tool");
}

TEST_CASE_METHOD(RpmFetching, "an image's key comes only over HTTPS, and serves a lock too", "[fetching]") {
    Signer other({.algorithm = "rsa2048"});
    make_repository("repo", other);
    write("key.asc", other.armoured_key());
    const auto tls = certificate("server");
    variables.set("SSL_CERT_FILE", tls.certificate);
    FileServer secure(scratch.path(), tls);

    give_repo_file(fmt::format("baseurl={}\ngpgkey={}", url("repo"), url("key.asc")));
    CHECK_HAS(refusal("tool"), "a key that the image does not trust");
    give_repo_file(fmt::format("baseurl={}\ngpgkey={}/key.asc", url("repo"), secure.url()));
    options.lock = lock_for("tool");
    forget_downloads();
    CHECK(gets("tool") == "lib tool");
    options.offline = true;
    CHECK(gets("tool") == "lib tool");

    options = {};
    secure.answer("key.asc", {.status = 302, .headers = {{"Location", url("key.asc")}}});
    CHECK_HAS(refusal("tool"), "a key that comes without TLS proves nothing");
    CHECK_FALSE(contains(paths_asked_of(server), "/key.asc"));
}

TEST_CASE_METHOD(RpmFetching, "a pinned key vouches for the RPMs that it signed before it expired", "[fetching]") {
    Signer owner(key_of_2020());
    const auto old_key = owner.armoured_key();
    owner.turn_clock("20200601");
    for (const auto* name : {"timely", "header", "payload"}) add_rpm("repo", {.name = name}, &owner);
    edit("repo/header-1-1.noarch.rpm", "a test", "a pest");
    const auto payload = at("repo/payload-1-1.noarch.rpm");
    write_file(payload, read_file(payload).value().substr(0, fs::file_size(payload) - 8) + "replaced");
    owner.renew();
    owner.turn_clock("20220101");
    add_rpm("repo", {.name = "late"}, &owner);
    index("repo");
    repositories = pinning("repo", owner.fingerprint());

    write("repo/key", old_key);
    CHECK(gets("timely") == "timely");
    CHECK_HAS(refusal("late"), "late-1-1.noarch.rpm: it was signed after its key had expired");
    CHECK_HAS(refusal("header"), "header-1-1.noarch.rpm is damaged");
    CHECK_HAS(refusal("payload"), "payload-1-1.noarch.rpm is damaged");

    give_rpm_database(guest, {{.name = "base"}}, {old_key});
    write("repo/key", owner.armoured_key());
    CHECK(gets("late") == "late");
    owner.revoke();
    write("repo/key", owner.armoured_key());
    CHECK_HAS(refusal("timely"), "timely-1-1.noarch.rpm: the key that signed it has been revoked");
}

TEST_CASE_METHOD(DebFetching, "a pinned key vouches for the lists that it signed before it expired", "[fetching]") {
    Signer owner(key_of_2020());
    write("tool/key", owner.armoured_key());
    owner.turn_clock("20200601");
    make_repository("tool", &owner);
    repositories = fmt::format("[{{url: '{}', keys: tool/key}}]", url("tool"));
    CHECK_HAS(refusal("tool"), "InRelease: the key that signed it has expired");
    repositories = pinning("tool", std::string(40, 'a'));
    CHECK_HAS(refusal("tool"), "holds the key " + owner.fingerprint() + ", and not aaaa");
    repositories = pinning("tool", owner.fingerprint());
    CHECK(gets("tool") == "tool");

    owner.renew();
    owner.turn_clock("20220101");
    index("tool", &owner);
    CHECK_HAS(refusal("tool"), "InRelease: it was signed after its key had expired");
    write("tool/key", owner.binary_key());
    CHECK(gets("tool") == "tool");
    owner.revoke();
    write("tool/key", owner.armoured_key());
    CHECK_HAS(refusal("tool"), "InRelease: the key that signed it has been revoked");
}

TEST_CASE_METHOD(DebFetching, "a subkey lives no longer than it says, or than its primary key", "[fetching]") {
    Signer::Key primary{.made = "20200101"};
    std::string subkey_lifetime = "never";
    SECTION("the subkey expires") { subkey_lifetime = "1y"; }
    SECTION("the primary key expires") { primary.lifetime = "1y"; }
    Signer owner(primary);
    owner.add_subkey(subkey_lifetime);
    write("tool/key", owner.armoured_key());
    repositories = pinning("tool", owner.fingerprint());
    owner.turn_clock("20200601");
    make_repository("tool", &owner);
    CHECK(gets("tool") == "tool");

    owner.renew();
    owner.gpg({"--quick-set-expire", owner.fingerprint(), "never", "*"});
    owner.turn_clock("20220101");
    index("tool", &owner);
    CHECK_HAS(refusal("tool"), "it was signed after its key had expired");
}

TEST_CASE_METHOD(DebFetching, "a Release file needs a good signature by the source's own keys", "[fetching]") {
    Signer archive;
    Signer other;
    make_repository("tool", &archive, "Suite: stable\n");
    guest.file("/etc/apt/trusted.gpg.d/archive.gpg", archive.binary_key());
    guest.file("/other.asc", other.armoured_key());
    give_source("[signed-by=/other.asc] " + url("tool") + " ./");
    CHECK_HAS(refusal("tool"), "which neither the image nor the profile trusts");
    give_source("[trusted=yes] " + url("tool") + " ./");
    CHECK(gets("tool") == "tool");

    edit("tool/InRelease", "Suite: stable", "Suite: forged");
    CHECK_HAS(refusal("tool"), "its signature is bad");
    options.unsigned_sources = {url("tool")};
    CHECK(gets("tool") == "tool");
    write("tool/InRelease", "<html>Not found</html>");
    CHECK_HAS(refusal("tool"), "InRelease: it is not a clear-signed file");
    options = {};

    fs::remove(at("tool/InRelease"));
    CHECK_HAS(refusal("tool"), "Release: it is not signed");
    // Archives sign with several keys at once, and an image need not know them all.
    write("tool/Release.gpg", other.gpg({"--detach-sign", "-o", "-", at("tool/Release")}) +
                                  archive.gpg({"--detach-sign", "-o", "-", at("tool/Release")}));
    CHECK(gets("tool") == "tool");
}

TEST_CASE_METHOD(DebFetching, "a Release file that has expired is refused, unless the image says otherwise",
                 "[fetching]") {
    Signer archive;
    make_repository("tool", &archive, "Valid-Until: Wed, 01 Jan 2020 00:00:00 UTC\n");
    guest.file("/etc/apt/trusted.gpg.d/archive.asc", archive.armoured_key());
    give_source(url("tool") + " ./");
    CHECK_HAS(refusal("tool"), "it expired on Wed, 01 Jan 2020");
    give_source("[check-valid-until=no] " + url("tool") + " ./");
    CHECK(gets("tool") == "tool");
}

TEST_CASE_METHOD(DebFetching, "an image's file: source lies in the guest, and its key may stand in the source",
                 "[fetching]") {
    Signer archive;
    make_repository("tool", &archive);
    for (const auto& file : fs::directory_iterator(at("tool")))
        guest.file("/srv/repo/" + file.path().filename().string(), read_file(file).value());
    const auto folded_key = replace_all(replace_all(archive.armoured_key(), "\n\n", "\n.\n"), "\n", "\n ");
    guest.file("/etc/apt/sources.list.d/own.sources",
               "Types: deb\nURIs: file:/srv/repo\nSuites: ./\nSigned-By:\n " + folded_key);
    options.offline = true;
    CHECK(lock_for("tool").pins.at(0).source == "image:file:///srv/repo/tool_1_all.deb");
}

}  // namespace imagebake
